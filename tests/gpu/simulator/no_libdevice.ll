; Stands in for libdevice where there is no CUDA toolkit. The simulator takes its math from the C library.
