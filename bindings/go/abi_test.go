package kiln

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

const includeFolder = "../../abi/include"

// inHeader gives the matches of a pattern in kiln.h, outside its comments.
func inHeader(t *testing.T, pattern string) [][]string {
	text, err := os.ReadFile(includeFolder + "/kiln/kiln.h")
	if err != nil {
		t.Fatal(err)
	}
	code := regexp.MustCompile(`(?s)/\*.*?\*/`).ReplaceAllString(string(text), "")
	matches := regexp.MustCompile(pattern).FindAllStringSubmatch(code, -1)
	if len(matches) == 0 {
		t.Fatalf("kiln.h has nothing like %s", pattern)
	}
	return matches
}

// CompileC gives source text that may include kiln.h to the C compiler. The benchmark uses it too.
func CompileC(t testing.TB, source string, options ...string) {
	command := exec.Command(cmp.Or(os.Getenv("CC"), "cc"), append(options, "-I", includeFolder, "-x", "c", "-")...)
	command.Stdin = strings.NewReader("#include <kiln/kiln.h>\n" + source)
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

func TestEveryFunctionIsBoundWithItsArity(t *testing.T) {
	bound := map[string]int{}
	for _, fn := range functions {
		bound[fn.name] = fn.arity
	}
	for _, match := range inHeader(t, `(?m)^KILN_API [^(]*\b(kiln_\w+)\(([^)]*)\);`) {
		name, arity := match[1], strings.Count(match[2], ",")+1
		if match[2] == "void" {
			arity = 0
		}
		if got, ok := bound[name]; !ok || got != arity {
			t.Errorf("the package needs declare(%q, %d)", name, arity)
		}
		delete(bound, name)
	}
	if len(bound) > 0 {
		t.Errorf("kiln.h lacks %v", bound)
	}
}

func TestStructsHaveTheLayoutsOfC(t *testing.T) {
	structs := map[string]any{
		"kiln_tensor": cTensor{}, "kiln_runtime_options": cRuntimeOptions{}, "kiln_device_info": cDeviceInfo{},
		"kiln_cache_info": cCacheInfo{}, "kiln_value_info": cValueInfo{}, "kiln_dynamic_axis": cDynamicAxis{},
		"kiln_compile_options": cCompileOptions{},
		"kiln_stats":           cStats{}, "kiln_kernel_profile": cKernelProfile{}, "kiln_attribute": cAttribute{},
		"kiln_vulkan_device": cVulkanDevice{}, "kiln_vulkan_needs": cVulkanNeeds{},
		"kiln_memory_info": cMemoryInfo{}, "kiln_needs": cNeeds{},
	}
	renamed := map[string]string{"type": "kind", "reserved": "_"}

	var source strings.Builder
	for _, match := range inHeader(t, `typedef struct (\w+) \{([^}]*)\}`) {
		name, ours := match[1], reflect.TypeOf(structs[match[1]])
		fields := regexp.MustCompile(`(\w+)(?:\[\w+\])?;`).FindAllStringSubmatch(match[2], -1)
		if ours == nil || ours.NumField() != len(fields) {
			t.Fatalf("%s needs a Go struct of %d fields", name, len(fields))
		}
		fmt.Fprintf(&source, "_Static_assert(sizeof(%s) == %d, \"\");\n", name, ours.Size())
		for i, found := range fields {
			theirs, field := found[1], ours.Field(i)
			if !strings.EqualFold(cmp.Or(renamed[theirs], strings.ReplaceAll(theirs, "_", "")), field.Name) {
				t.Errorf("%s has %s where Go has %s", name, theirs, field.Name)
			}
			fmt.Fprintf(&source, "_Static_assert(offsetof(%s, %s) == %d, \"\");\n", name, theirs, field.Offset)
			fmt.Fprintf(&source, "_Static_assert(sizeof((%s*)0)->%s == %d, \"\");\n", name, theirs, field.Type.Size())
		}
	}
	CompileC(t, source.String(), "-fsyntax-only")
}

func TestConstantsHaveTheValuesOfC(t *testing.T) {
	constants := map[string]any{
		"OK": 0, "INVALID_ARGUMENT": ErrInvalidArgument, "IO_ERROR": ErrIO, "INVALID_MODEL": ErrInvalidModel,
		"UNSUPPORTED": ErrUnsupported, "OUT_OF_RANGE": ErrOutOfRange, "OUT_OF_MEMORY": ErrOutOfMemory,
		"DEVICE_ERROR": ErrDevice, "INTERNAL": ErrInternal, "NOT_READY": ErrNotReady, "CANCELLED": ErrCancelled,

		"FLOAT32": DTypeOf[float32](), "FLOAT64": DTypeOf[float64](), "BOOL": DTypeOf[bool](), "INDEX": Index,
		"FLOAT16": DTypeOf[Float16Bits](), "BFLOAT16": DTypeOf[BFloat16Bits](),
		"INT8": DTypeOf[int8](), "INT16": DTypeOf[int16](), "INT32": DTypeOf[int32](), "INT64": DTypeOf[int64](),
		"UINT8": DTypeOf[uint8](), "UINT16": DTypeOf[uint16](), "UINT32": DTypeOf[uint32](), "UINT64": DTypeOf[uint64](),

		"MAX_RANK": MaxRank, "MEMORY_HOST": HostMemory, "MEMORY_DEVICE": DeviceMemory,
		"DEVICE_CPU": DeviceCPU, "DEVICE_CUDA": DeviceCUDA, "DEVICE_OTHER": DeviceOther,
		"RUN_PROFILE": Profile, "RUN_TRACE": Trace, "RUN_NO_COMPILE": NoCompile, "RUN_FLUSH_DENORMALS": FlushDenormals,

		"VULKAN_FLOAT64": VulkanFloat64, "VULKAN_STORAGE_16BIT": VulkanStorage16Bit, "VULKAN_STORAGE_8BIT": VulkanStorage8Bit,
		"VULKAN_FULL_SUBGROUPS": VulkanFullSubgroups, "VULKAN_FLOAT_CONTROLS": VulkanFloatControls,

		"ATTRIBUTE_FLOAT": attributeFloat, "ATTRIBUTE_INT": attributeInt, "ATTRIBUTE_STRING": attributeString,
		"ATTRIBUTE_FLOATS": attributeFloats, "ATTRIBUTE_INTS": attributeInts, "ATTRIBUTE_STRINGS": attributeStrings,
		"ATTRIBUTE_TENSOR": attributeTensor,
	}
	for _, match := range inHeader(t, `#define KILN_(\w+) (\d+)`) {
		name, want := match[1], match[2]
		if got := fmt.Sprintf("%d", constants[name]); got != want && !strings.HasPrefix(name, "VERSION_") {
			t.Errorf("KILN_%s is %s in C and %s in Go", name, want, got)
		}
	}
}

func TestTheVersionIsTheHeaders(t *testing.T) {
	parts := inHeader(t, `#define KILN_VERSION_\w+ (\d+)`)
	want := parts[0][1] + "." + parts[1][1] + "." + parts[2][1]
	if got, err := Version(); got != want {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}
