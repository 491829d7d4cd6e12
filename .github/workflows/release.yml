# Builds the image of a version tag and publishes it. docs/contribute/releasing.md lists its variables and secrets.
# It passes actionlint, but it has never run.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

jobs:
  # This is a job of its own, so that the packages which it installs never run beside the registry's password.
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Check that the release builds, and has the tag's version
        run: ./dev release --tag "$GITHUB_REF_NAME"

  image:
    needs: check
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      # Without a registry, the login would send the password to Docker's default one.
      - name: Name the image
        id: image
        env:
          IMAGE_REGISTRY: ${{ vars.IMAGE_REGISTRY }}
          IMAGE_NAME: ${{ vars.IMAGE_NAME }}
        run: |
          : "${IMAGE_REGISTRY:?Set this repository variable to the host of the registry.}"
          : "${IMAGE_NAME:?Set this repository variable to the name of the image in the registry.}"
          echo "repository=$IMAGE_REGISTRY/$IMAGE_NAME" >> "$GITHUB_OUTPUT"
          echo "version=${GITHUB_REF_NAME#v}" >> "$GITHUB_OUTPUT"
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: docker/login-action@4907a6ddec9925e35a0a9e82d7399ccc52663121 # v4.1.0
        with:
          registry: ${{ vars.IMAGE_REGISTRY }}
          username: ${{ secrets.REGISTRY_USERNAME }}
          password: ${{ secrets.REGISTRY_PASSWORD }}
      - uses: docker/build-push-action@53b7df96c91f9c12dcc8a07bcb9ccacbed38856a # v7.3.0
        with:
          context: .
          push: true
          # The chart's default tag is its appVersion, which has no v.
          tags: ${{ steps.image.outputs.repository }}:${{ steps.image.outputs.version }}
          labels: |
            org.opencontainers.image.version=${{ steps.image.outputs.version }}
            org.opencontainers.image.revision=${{ github.sha }}
            org.opencontainers.image.source=${{ github.server_url }}/${{ github.repository }}
