gpuPacking: true
