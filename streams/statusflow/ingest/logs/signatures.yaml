# The built-in signatures, in the format that docs/reference/rules.md describes. The first match wins, so a
# specific error comes before a general one that may wrap it. After a change, run `./dev docs`.
signatures:
  # GPUs and their drivers
  - name: GpuEccError
    fault: infrastructure
    blamesNode: true
    hint: Drain the Node and have its GPU reset or replaced, because the GPU's memory is faulty.
    patterns:
      - uncorrectable ECC error
      - CUDA_ERROR_ECC_UNCORRECTABLE
    examples:
      - "RuntimeError: CUDA error: uncorrectable ECC error encountered"
    source: vllm-project/vllm#5222, nagadit/DeepFaceLab_Linux#89

  - name: GpuNvlinkError
    fault: infrastructure
    blamesNode: true
    hint: Drain the Node and have the NVLink connections between its GPUs checked.
    patterns:
      - uncorrectable NVLink error
    examples:
      - "RuntimeError: CUDA error: uncorrectable NVLink error detected during the execution"
    source: MIC-DKFZ/nnUNet#1519

  - name: GpuLost
    fault: infrastructure
    blamesNode: true
    hint: Drain and reboot the Node, because its driver can no longer reach a GPU.
    patterns:
      - fallen off the bus
      - GPU is lost
      - Unable to determine the device handle for GPU*
    examples:
      - "NVRM: Xid (PCI:0000:1a:00): 79, pid=310, GPU has fallen off the bus."
      - "pynvml.NVMLError_GpuIsLost: GPU is lost"
      - "Unable to determine the device handle for GPU0000:1A:00.0: Unknown Error"
    source: NVIDIA/open-gpu-kernel-modules#507, JosephKJ/OWOD#81

  # Other codes, such as 13, 31 and 43, usually come from a bug in the program.
  - name: GpuXidError
    fault: infrastructure
    blamesNode: true
    hint: Drain the Node and look up the Xid code in its kernel log, because the driver reported a hardware fault.
    patterns:
      - "Xid (PCI:*): 48,"
      - "Xid (PCI:*): 64,"
      - "Xid (PCI:*): 74,"
      - "Xid (PCI:*): 79,"
      - "Xid (PCI:*): 94,"
      - "Xid (PCI:*): 95,"
      - "Xid (PCI:*): 119,"
      - "Xid (PCI:*): 120,"
    examples:
      - "NVRM: Xid (PCI:0000:1a:00): 119, pid=310, Timeout waiting for RPC from GSP!"
    source: leptonai/gpud components/accelerator/nvidia/xid/xid.go

  - name: GpuDriverBroken
    fault: infrastructure
    blamesNode: true
    hint: Drain the Node and restart its NVIDIA driver and fabric manager, or reboot it.
    patterns:
      - Driver/library version mismatch
      - "Error 802: system not yet initialized"
      - couldn't communicate with the NVIDIA driver
    examples:
      - "Failed to initialize NVML: Driver/library version mismatch"
      - "RuntimeError: Unexpected error from cudaGetDeviceCount(). Error 802: system not yet initialized"
    source: NVIDIA/nvidia-container-toolkit#171, gpustack/gpustack#4154

  - name: GpuAccessLost
    fault: infrastructure
    hint: Recreate the Pod, and have the Node's NVIDIA container runtime checked, because the container lost its GPUs.
    patterns:
      - "Failed to initialize NVML: Unknown Error"
    examples:
      - "Failed to initialize NVML: Unknown Error"
    source: NVIDIA/nvidia-docker#1671

  # The Node runs other images well, and the image chose its CUDA. That includes error 803, which in a container
  # mostly comes from compatibility libraries that the image brings.
  - name: CudaVersionMismatch
    fault: workload
    hint: Use an image whose CUDA version the Node's driver supports, or run on Nodes with a newer driver.
    patterns:
      - CUDA driver version is insufficient
      - NVIDIA driver on your system is too old
      - unsupported display driver / cuda driver combination
      - forward compatibility was attempted on non supported HW
      - PTX was compiled with an unsupported toolchain
    examples:
      - "RuntimeError: The NVIDIA driver on your system is too old (found version 11040)."
      - "RuntimeError: CUDA error: CUDA driver version is insufficient for CUDA runtime version"
    source: pytorch/pytorch c10/cuda/CUDAFunctions.cpp, gpustack/gpustack#1254 and 3686

  - name: NoKernelImage
    fault: workload
    hint: Use a build that was compiled for this GPU's architecture, or select Nodes with another GPU model.
    patterns:
      - no kernel image is available
    examples:
      - "RuntimeError: CUDA error: no kernel image is available for execution on the device"
    source: pytorch/pytorch#72957

  - name: NoGpuVisible
    fault: workload
    hint: Check that the container requests a GPU, has the NVIDIA runtime class if one is needed, and has a CUDA build.
    patterns:
      - No CUDA GPUs are available
      - Found no NVIDIA driver
      - no CUDA-capable device is detected
      - Torch not compiled with CUDA enabled
      - ProcessGroupNCCL is only supported with GPUs
      - Failed to infer device type
      - "libcuda.so.1: cannot open shared object file"
    examples:
      - "RuntimeError: No CUDA GPUs are available"
      - "ImportError: libcuda.so.1: cannot open shared object file: No such file or directory"
    source: pytorch/pytorch c10/cuda/CUDAFunctions.cpp, and public quotes of CUDA and vLLM

  # Serving a model
  - name: KvCacheTooSmall
    fault: workload
    hint: Lower max_model_len, raise gpu_memory_utilization, or give the model more GPU memory.
    patterns:
      - maximum number of tokens that can be stored in KV cache
      - larger than the available KV cache memory
      - No available memory for the cache blocks
    examples:
      - "ValueError: No available memory for the cache blocks."
    source: public copies of vLLM's source, and quotes of it

  - name: MaxModelLenTooLarge
    fault: workload
    hint: Lower max_model_len to the context length in the model's configuration.
    patterns:
      - max_model_len * is greater than the derived max_model_len
    examples:
      - "ValueError: User-specified max_model_len (9000) is greater than the derived max_model_len"
    source: public quotes of vLLM

  - name: ParallelSizeMismatch
    fault: workload
    hint: Choose a parallel size that divides the model's attention heads, and request one GPU for each process.
    patterns:
      - must be divisible by tensor parallel size
      - number of required GPUs exceeds the total number of available
      - World size * is larger than the number of available GPUs
      - invalid device ordinal
      - Duplicate GPU detected
      - Multiple Ranks are using the same GPU
    examples:
      - "ValueError: Total number of attention heads (28) must be divisible by tensor parallel size (8)."
      - "RuntimeError: CUDA error: invalid device ordinal"
    source: vllm-project/vllm#2652, NVIDIA/nccl src/init.cc, and public quotes of vLLM and CUDA

  - name: CudaOutOfMemory
    fault: workload
    hint: Lower the batch size or the sequence length, or use a GPU with more free memory.
    patterns:
      - CUDA out of memory
      - "CUDA error: out of memory"
      - Cuda failure * 'out of memory'
      - CUDA_ERROR_OUT_OF_MEMORY
      - CUBLAS_STATUS_ALLOC_FAILED
      - OOM when allocating tensor * device:GPU
      - is less than desired GPU memory utilization
    examples:
      - "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 3.00 GiB."
    source: NVIDIA/nccl src/include/checks.h, and public quotes of PyTorch, TensorFlow and vLLM

  - name: UnsupportedModel
    fault: workload
    hint: Use a newer image of the server, or a model whose architecture this version supports.
    patterns:
      - Model architectures * are not supported
      - Transformers does not recognize this architecture
      - Unrecognized model in * Should have a * key
    examples:
      - "ValueError: Model architectures ['AcmeForCausalLM'] are not supported for now."
    source: a run of transformers, and public quotes of vLLM

  - name: ModelGated
    fault: workload
    hint: Accept the model's terms on Hugging Face, and give the container a token of that account in HF_TOKEN.
    patterns:
      - GatedRepoError
      - Cannot access gated repo
      - trying to access a gated repo
    examples:
      - "OSError: You are trying to access a gated repo."
    source: huggingface/huggingface_hub utils/_http.py, huggingface/transformers utils/hub.py

  - name: ModelNotFound
    fault: workload
    hint: Check the model's name, revision or storage URI, and that the credentials may see it if it is private.
    patterns:
      - RepositoryNotFoundError
      - RevisionNotFoundError
      - Repository Not Found for url
      - is not a local folder and is not a valid model identifier
      - does not appear to have a file named
      - Repo id must be in the form
      - Failed to fetch model. No model found in
      - Local path * does not exist
      - Cannot locate source uri * for PVC
      - "Storage initialization failed: * resource * not found"
      - "Storage initialization failed: * resource not found"
      - S3 bucket * does not exist
      - An error occurred (NoSuchBucket)
    examples:
      - "OSError: acme/tiny is not a local folder and is not a valid model identifier"
      - "RuntimeError: Failed to fetch model. No model found in models/tiny."
    source: huggingface/transformers utils/hub.py, kserve/kserve kserve_storage.py and storage_errors.py

  # Memory and disks
  - name: SharedMemoryFull
    fault: workload
    hint: Mount an emptyDir with the medium Memory at /dev/shm, or make it larger.
    patterns:
      - insufficient shared memory
      - out of shared memory. Please try to raise
      - unable to write to file </torch_
      - unable to allocate shared memory
      - Error while creating shared memory segment
      - No space left on device*/dev/shm
      - /dev/shm*No space left on device
    examples:
      - "RuntimeError: unable to write to file </torch_31_7_0>: No space left on device (28)"
    source: the messages in PyTorch 2.13, and NVIDIA/nccl src/os/linux.cc

  - name: DiskFull
    fault: workload
    hint: Make the volume larger, or write less to it, such as by keeping fewer checkpoints.
    patterns:
      - No space left on device
      - Disk quota exceeded
    examples:
      - "OSError: [Errno 28] No space left on device"
    source: the C library's strerror

  - name: RayOutOfMemory
    fault: workload
    hint: Give the Ray Pods more memory, or run fewer tasks on each at a time.
    patterns:
      - killed due to the node running low on memory
      - ray.exceptions.OutOfMemoryError
    examples:
      - "ray.exceptions.OutOfMemoryError: Task was killed due to the node running low on memory."
    source: the messages in Ray 2.61

  - name: JavaOutOfMemory
    fault: workload
    hint: Raise the JVM's heap size together with the container's memory limit, or hold less data in memory.
    patterns:
      - java.lang.OutOfMemoryError
    examples:
      - "java.lang.OutOfMemoryError: Java heap space"
    source: a run of OpenJDK

  - name: RankKilled
    fault: workload
    hint: Check the container's memory limit, because a rank was ended by SIGKILL, which usually means too little memory.
    patterns:
      - "ChildFailedError:*exitcode : -9"
      - "failed (exitcode: -9)"
      - process * terminated with signal SIGKILL
    examples:
      - "E0302 09:00:00.000000 7 api.py:900] failed (exitcode: -9) local_rank: 1 (pid: 31) of binary: python"
    source: a run of torchrun, and pytorch/pytorch torch/multiprocessing/spawn.py

  - name: RankCrashed
    fault: workload
    hint: Run again with PYTHONFAULTHANDLER=1 to see where, because a rank crashed in native code.
    patterns:
      - "ChildFailedError:*exitcode : -11"
      - "failed (exitcode: -11)"
      - process * terminated with signal SIGSEGV
    examples:
      - "torch.multiprocessing.spawn.ProcessExitedException: process 1 terminated with signal SIGSEGV"
    source: pytorch/pytorch torch/distributed/elastic/multiprocessing/api.py and torch/multiprocessing/spawn.py

  # The image and the command
  - name: MissingSharedLibrary
    fault: workload
    hint: Install the library in the image, or add its folder to LD_LIBRARY_PATH.
    patterns:
      - cannot open shared object file
    examples:
      - "ImportError: libGL.so.1: cannot open shared object file: No such file or directory"
    source: a run of glibc's loader

  - name: MissingModule
    fault: workload
    hint: Install the package in the image, or correct the module's name or search path.
    patterns:
      - No module named
      - ModuleNotFoundError
      - Cannot find module
      - ERR_MODULE_NOT_FOUND
      - java.lang.ClassNotFoundException
    examples:
      - "ModuleNotFoundError: No module named 'acme'"
    source: runs of Python, Node and OpenJDK

  - name: ExecFormatError
    fault: workload
    hint: Build the image for the Node's CPU architecture, and start each script with a line that names its interpreter.
    patterns:
      - exec format error
    examples:
      - "exec /app/serve: exec format error"
    source: the C library's strerror

  - name: BadArguments
    fault: workload
    hint: Correct the container's command or args, which this version of the program does not accept.
    patterns:
      - "error: unrecognized arguments"
      - "error: the following arguments are required"
      - "error: argument *: invalid"
      - "error: argument *: expected"
      - arguments are not used by the HfArgumentParser
      - flag provided but not defined
      - "unknown flag: --"
      - "Error: No such option"
    examples:
      - "train.py: error: unrecognized arguments: --epoks 3"
    source: Python's argparse, huggingface/transformers hf_argparser.py, click, and a run of Go

  - name: PortInUse
    fault: workload
    hint: Choose another port, because another process in the Pod, or on the Node with hostNetwork, has this one.
    patterns:
      - address already in use
      - EADDRINUSE
    examples:
      - "OSError: [Errno 98] Address already in use"
    source: runs of torchrun, uvicorn, Go and Node

  # Ray
  - name: RayVersionMismatch
    fault: workload
    hint: Use the same versions of Ray and Python in the head, the workers and the client.
    patterns:
      - "Version mismatch: The cluster was started with"
    examples:
      - "RuntimeError: Version mismatch: The cluster was started with:"
    source: ray-project/ray python/ray/_private/utils.py

  - name: RayGcsLost
    fault: workload
    followsPeer: true
    hint: Look at the Ray head Pod, which stopped or cannot be reached.
    patterns:
      - Failed to connect to GCS
      - Timed out while waiting for GCS to become available
    examples:
      - "ERROR: Failed to connect to GCS within 60 seconds."
    source: ray-project/ray python/ray/_private/state.py, and public quotes of Ray

  # Ranks that talk to each other. The first rank's failure decides whose fault it is, so these blame no Node.
  - name: NcclTimeout
    fault: workload
    followsPeer: true
    hint: Look for the rank that crashed, hung or fell behind, because this one only waited for it.
    patterns:
      - Watchdog caught collective operation timeout
    examples:
      - "[E ProcessGroupNCCL.cpp:600] [Rank 2] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=7)"
    source: pytorch/pytorch#118369

  - name: RendezvousTimeout
    fault: workload
    followsPeer: true
    hint: Check that every rank's Pod has started, and that each can reach the first rank's address and port.
    patterns:
      - RendezvousTimeoutError
      - Timed out after * waiting for clients
      - client socket has timed out after
      - Timed out initializing process group in store based barrier
      - "DistStoreError: wait timeout after"
    examples:
      - "torch.distributed.DistStoreError: Timed out after 61 seconds waiting for clients. 1/2 clients joined."
    source: a run of torchrun, and the messages in PyTorch 2.13

  - name: PeerLost
    fault: workload
    followsPeer: true
    hint: Look at the rank that stopped first, because this one only lost its connection to it.
    patterns:
      - gloo*Connection closed by peer
      - gloo*Connection reset by peer
      - gloo*Timed out waiting
      - ncclRemoteError
      - remote process exited or there was a network error
      - Connection closed by remote peer
      - NCCL communicator was aborted
      - RendezvousConnectionError
      - RendezvousClosedError
      - DistNetworkError*Connection reset by peer
      - DistNetworkError*Failed to recv
    examples:
      - "RuntimeError: [gloo/transport/tcp/pair.cc:500] Connection closed by peer [10.0.0.7]:4100"
    source: runs of torchrun, pytorch/pytorch c10d/NCCLUtils.cpp, NVIDIA/nccl src/misc/socket.cc

  - name: NcclError
    fault: workload
    hint: Run again with NCCL_DEBUG=INFO to see the cause, and check the network interface that NCCL chooses.
    patterns:
      - NCCL error
      - ncclSystemError
      - ncclInternalError
      - ncclUnhandledCudaError
      - ncclInvalidUsage
    examples:
      - "RuntimeError: NCCL error: unhandled system error"
    source: pytorch/pytorch torch/csrc/distributed/c10d/NCCLUtils.cpp

  # Other services
  - name: CredentialsMissing
    fault: workload
    hint: Give the Pod credentials, through a Secret or through its service account.
    patterns:
      - Unable to locate credentials
      - DefaultCredentialsError
      - DefaultAzureCredential failed to retrieve a token
      - Anonymous caller does not have
      - LocalTokenNotFoundError
    examples:
      - "botocore.exceptions.NoCredentialsError: Unable to locate credentials"
    source: boto/botocore exceptions.py, kserve/kserve storage_errors.py, and public quotes of Google Cloud and Azure

  - name: CredentialsRefused
    fault: workload
    hint: Check that the Pod's credentials are current, and that they may read what it asks for.
    patterns:
      - An error occurred (InvalidAccessKeyId)
      - An error occurred (SignatureDoesNotMatch)
      - An error occurred (ExpiredToken)
      - An error occurred (AccessDenied)
      - An error occurred (403)
      - does not have storage.objects.
      - 401 Client Error
      - 401 Unauthorized
      - 403 Forbidden
      - authentication failed
      - "Storage initialization failed: *access denied"
      - Invalid AWS credentials
    examples:
      - "botocore.exceptions.ClientError: An error occurred (AccessDenied) when calling the ListObjects operation"
    source: boto/botocore exceptions.py, kserve/kserve storage_errors.py, and a run of huggingface_hub

  - name: TlsCertificateError
    fault: workload
    hint: Give the container the certificate authority that signed the server's certificate, or renew that certificate.
    patterns:
      - certificate verify failed
      - "x509: certificate"
      - PKIX path building failed
    examples:
      - "ssl.SSLCertVerificationError: [SSL: CERTIFICATE_VERIFY_FAILED] certificate verify failed"
    source: OpenSSL's messages, golang/go crypto/x509/verify.go, and public quotes of Java

  - name: DnsUnavailable
    fault: infrastructure
    hint: Check that the cluster's DNS server runs, and that no NetworkPolicy keeps the Pod from it.
    patterns:
      - Temporary failure in name resolution
      - getaddrinfo EAI_AGAIN
      - "lookup * on *:53: server misbehaving"
      - "lookup * on *:53: read udp"
    examples:
      - "socket.gaierror: [Errno -3] Temporary failure in name resolution"
    source: the C library's gai_strerror, golang/go net/dnsclient_unix.go, and public quotes of Node

  - name: HostNotFound
    fault: workload
    hint: Check the host's name, and that its Service exists in the namespace that the name implies.
    patterns:
      - Name or service not known
      - "lookup *: no such host"
      - getaddrinfo ENOTFOUND
      - java.net.UnknownHostException
    examples:
      - "socket.gaierror: [Errno -2] Name or service not known"
    source: the C library's gai_strerror, and golang/go net/net.go

  - name: ConnectionRefused
    fault: workload
    hint: Check that the service which it connects to is ready, and that the address and the port are right.
    patterns:
      - Connection refused
      - ConnectionRefusedError
      - ECONNREFUSED
    examples:
      - "ConnectionRefusedError: [Errno 111] Connection refused"
    source: runs of Python, Go and Node

  # Files
  - name: ReadOnlyFileSystem
    fault: workload
    hint: Mount a writable volume at that path, or point the program and its caches at one.
    patterns:
      - Read-only file system
    examples:
      - "OSError: [Errno 30] Read-only file system: '/cache'"
    source: the C library's strerror

  - name: PermissionDenied
    fault: workload
    hint: Let the container's user access that path, such as with fsGroup or runAsUser, or use another path.
    patterns:
      - Permission denied
    examples:
      - "PermissionError: [Errno 13] Permission denied: '/data/out'"
    source: the C library's strerror

  - name: FileNotFound
    fault: workload
    hint: Check the path, and that the image or a mounted volume holds the file.
    patterns:
      - No such file or directory
      - FileNotFoundError
      - java.io.FileNotFoundException
      - java.nio.file.NoSuchFileException
    examples:
      - "FileNotFoundError: [Errno 2] No such file or directory: '/data/train.csv'"
    source: the C library's strerror, and runs of Python and OpenJDK
