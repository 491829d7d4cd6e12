"""`statusflow demo`: invented events of Kubeflow, KServe, Cloudpods and Kuscia, and the code that plays them."""
