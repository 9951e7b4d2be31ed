package kiln

import "unsafe"

// The structs of kiln.h, field for field. A field that may point into Go's heap has a pointer type.

type cTensor struct {
	structSize uintptr
	data       unsafe.Pointer
	size       uintptr
	buffer     uintptr
	memory     Memory
	dtype      DType
	rank       int32
	_          int32
	shape      [MaxRank]int64
}

type cRuntimeOptions struct {
	structSize      uintptr
	device          *byte
	threads         int32
	cacheDirectory  *byte
	allowTF32       int32
	maxPlans        int32
	progress        uintptr
	progressUser    uintptr
	vulkan          *cVulkanDevice
	parallelFor     uintptr
	parallelForUser uintptr
	allocate        uintptr
	deallocate      uintptr
	allocatorUser   uintptr
	memoryLimit     uintptr
	allowBF16       int32
}

type cMemoryInfo struct {
	structSize uintptr
	used       uintptr
	peak       uintptr
	limit      uintptr
}

type cDeviceInfo struct {
	structSize uintptr
	kind       DeviceType
	index      int32
}

type cCacheInfo struct {
	structSize uintptr
	directory  *byte
	entries    int64
	bytes      int64
	capacity   int64
	problem    [128]byte
}

type cValueInfo struct {
	structSize uintptr
	name       *byte
	dtype      DType
	rank       int32
	shape      [MaxRank]int64
	dimNames   [MaxRank]*byte
}

type cDynamicAxis struct {
	structSize uintptr
	input      int32
	axis       int32
	least      int64
	most       int64
}

type cNeeds struct {
	structSize    uintptr
	constantBytes uintptr
	workingBytes  uintptr
	outputBytes   uintptr
}

type cStats struct {
	structSize         uintptr
	plansBuilt         int64
	kernelsCompiled    int64
	cpuFallbackKernels int64
	compileNanoseconds int64
}

type cCompileOptions struct {
	structSize uintptr
	name       *byte
	triple     *byte
	variants   *byte
}

type cKernelProfile struct {
	structSize       uintptr
	name             *byte
	launches         int64
	nanoseconds      int64
	flops            int64
	bytes            int64
	startNanoseconds int64
}

type cVulkanDevice struct {
	structSize          uintptr
	getInstanceProcAddr uintptr
	instance            uintptr
	physicalDevice      uintptr
	device              uintptr
	queue               uintptr
	queueFamily         uint32
	features            VulkanFeatures
	lockQueue           uintptr
	unlockQueue         uintptr
	queueUser           uintptr
}

type cVulkanNeeds struct {
	structSize     uintptr
	features       VulkanFeatures
	extensionCount int32
	extensions     [16]*byte
	alignment      int64
}

type cAttribute struct {
	structSize uintptr
	name       *byte
	data       unsafe.Pointer
	count      uintptr
	kind       int32
}

// sized makes a zeroed struct of those above, with its first field set to its size.
func sized[T any]() *T {
	made := new(T)
	*(*uintptr)(unsafe.Pointer(made)) = unsafe.Sizeof(*made)
	return made
}

// goString copies a C string.
func goString(text *byte) string {
	if text == nil {
		return ""
	}
	length := 0
	for *(*byte)(unsafe.Add(unsafe.Pointer(text), length)) != 0 {
		length++
	}
	return string(unsafe.Slice(text, length))
}

// stringAt copies the C string that a function returned. It is not in Go's heap, so the conversion is sound.
func stringAt(address uintptr) string {
	return goString(*(**byte)(unsafe.Pointer(&address)))
}
