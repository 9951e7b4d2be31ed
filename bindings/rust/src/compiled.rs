//! Compiling ahead of time, and loading the result.

use crate::handle::Handle;
use crate::text::{self, to_c};
use crate::{DumpFile, DynamicAxis, Model, Result, Runtime, TensorView, sys};

/// The type of the symbol that a compiled model's object file defines. Declare it as
/// `unsafe extern "C" { safe static digits_model: kiln::Compiled; }`.
#[derive(Debug)]
#[repr(C)]
pub struct Compiled {
    _opaque: [u8; 0],
}

/// What [`Model::compile`] is to write. An empty string is the default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CompileOptions<'a> {
    /// Of the files, and with `_model` of the symbol.
    pub name: &'a str,
    /// The system that will link the object, as in `"aarch64-linux-android"`.
    pub triple: &'a str,
    /// Targets with commas between, as in `"cpu:avx2,vulkan"`.
    pub variants: &'a str,
}

impl Runtime {
    /// Makes a model of the best variant that the device can run.
    pub fn load_compiled(&self, compiled: &'static Compiled) -> Result<Model> {
        let &Handle { api, raw, .. } = self.handle();
        let compiled = std::ptr::from_ref(compiled).cast();
        // SAFETY: only an object file can define such a value, and it lasts as long as the program.
        unsafe { Model::create(self, |made, error| (api.kiln_model_load_compiled)(raw, compiled, made, error)) }
    }
}

impl Model {
    /// Gives an object file and its header, which serve these shapes and every size in the axes' ranges.
    pub fn compile(
        &self,
        inputs: &[TensorView],
        axes: &[DynamicAxis],
        options: CompileOptions,
    ) -> Result<Vec<DumpFile>> {
        let &Handle { api, raw, .. } = self.handle();
        let inputs = self.runtime().raw_tensors(inputs)?;
        let axes: Vec<_> = axes.iter().map(DynamicAxis::raw).collect();
        let (name, triple, variants) = (to_c(options.name)?, to_c(options.triple)?, to_c(options.variants)?);
        let options = sys::kiln_compile_options {
            name: name.as_ptr(),
            triple: triple.as_ptr(),
            variants: variants.as_ptr(),
            ..Default::default()
        };
        let compile = api.kiln_model_compile;
        // SAFETY: as in `prepare`, and the strings outlive the call.
        let files = text::collect(api, |callback, user, error| unsafe {
            compile(raw, inputs.as_ptr(), inputs.len(), axes.as_ptr(), axes.len(), &options, callback, user, error)
        })?;
        Ok(files.into_iter().map(|(name, contents)| DumpFile { name, contents }).collect())
    }
}
