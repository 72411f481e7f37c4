// Stand-ins for NVIDIA's libraries, with which the real CUDA provider loads a model on a machine without a GPU.
// They serve tests only. Nothing is computed: the device's memory is the host's, and no kernel runs.
// Here are the calls whose results the provider reads. standins.py adds the rest, which only report success.

#include <stdlib.h>
#include <string.h>

enum { OK = 0, OUT_OF_MEMORY = 2, ALIGNMENT = 256 };

static const size_t device_memory = (size_t)24 << 30;

// The start of cudaDeviceProp, which CUDA 12 and 13 share.
struct properties {
	char name[256];
	char identity[32];
	size_t memory, shared_memory;
	int registers, warp;
	size_t pitch;
	int threads, block[3], grid[3];
	size_t constant_memory;
	int major, minor;
};

int cudaGetDeviceProperties(struct properties *device, int index) {
	*device = (struct properties){.name = "stand-in", .memory = device_memory, .warp = 32, .threads = 1024, .major = 8};
	return OK;
}

int cudaGetDeviceProperties_v2(struct properties *device, int index) { return cudaGetDeviceProperties(device, index); }

int cudaGetDeviceCount(int *count) {
	*count = 1;
	return OK;
}

int cudaGetDevice(int *index) {
	*index = 0;
	return OK;
}

int cudaMemGetInfo(size_t *available, size_t *total) {
	*available = *total = device_memory;
	return OK;
}

int cudaMalloc(void **block, size_t size) {
	*block = aligned_alloc(ALIGNMENT, (size / ALIGNMENT + 1) * ALIGNMENT);
	return *block ? OK : OUT_OF_MEMORY;
}

int cudaMallocHost(void **block, size_t size) { return cudaMalloc(block, size); }
int cudaHostAlloc(void **block, size_t size) { return cudaMalloc(block, size); }

int cudaFree(void *block) {
	free(block);
	return OK;
}

int cudaFreeHost(void *block) { return cudaFree(block); }

// Kernels look at constants that were copied to the device, such as a divisor.
int cudaMemcpy(void *to, const void *from, size_t size) {
	if (to && from) memmove(to, from, size);
	return OK;
}

int cudaMemcpyAsync(void *to, const void *from, size_t size) { return cudaMemcpy(to, from, size); }

size_t cudnnGetVersion(void) { return 91200; }

int cudnnCreate(const void **handle) {
	*handle = &device_memory; // anything but null
	return OK;
}

// Recurrent kernels lay out their constant weights as they are built, by asking these three.
int cudnnDropoutGetStatesSize(void *handle, size_t *size) {
	*size = ALIGNMENT;
	return OK;
}

int cudnnGetRNNWeightParams(void *handle, void *rnn, int layer, size_t size, void *space, int part,
	void *matrix, void **matrix_at, void *bias, void **bias_at) {
	*matrix_at = *bias_at = NULL; // so nothing is copied
	return OK;
}

int cudnnGetTensorNdDescriptor(void *tensor, int most, int *type, int *rank, int *dims, int *strides) {
	for (*rank = 0; *rank < most; ++*rank) dims[*rank] = strides[*rank] = 1;
	return OK;
}
