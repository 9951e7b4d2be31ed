package kiln_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/ebitengine/purego"

	"kiln"
)

func TestACompiledModelLoadsFromASharedLibrary(t *testing.T) {
	runtime := newRuntime(t)
	inputs := tensors(kiln.Placeholder(kiln.Float32, 4))
	files := must(build(t, runtime, doubling).Compile(inputs, kiln.CompileOptions{Name: "twice"}, kiln.DynamicAxis{Most: 9}))
	expect(t, files[0].Name+" "+files[1].Name, "twice.o twice.h")

	object, library := filepath.Join(t.TempDir(), "twice.o"), filepath.Join(t.TempDir(), "twice.so")
	succeed(os.WriteFile(object, []byte(files[0].Text), 0o600))
	kiln.CompileC(t, "", "-shared", object, "-o", library)
	model := must(runtime.LoadCompiled(must(purego.Dlsym(must(purego.Dlopen(library, purego.RTLD_NOW)), "twice_model"))))
	defer model.Close()
	succeed(model.Prepare(tensors(kiln.Placeholder(kiln.Float32, 9))))
	expectError(t, model.Prepare(tensors(kiln.Placeholder(kiln.Float32, 10))), kiln.ErrInvalidArgument, "from 0 to 9")
	expect(t, must(kiln.HasCompiler()), true)
}
