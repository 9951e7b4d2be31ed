//! Models whose weights the host supplies, and files that may not load.

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::handle::Handle;
use crate::text::{self, to_c};
use crate::{Model, Result, Runtime};

impl Runtime {
    /// Like [`load_bytes`](Self::load_bytes), for a model with external data. `read` fills a buffer from an offset in
    /// the file at a relative path. An error from it fails the load, and a panic in it aborts the process.
    pub fn load_bytes_with<Read>(&self, bytes: &[u8], mut read: Read) -> Result<Model>
    where
        Read: FnMut(&Path, u64, &mut [u8]) -> io::Result<()>,
    {
        unsafe extern "C" fn fill<Read: FnMut(&Path, u64, &mut [u8]) -> io::Result<()>>(
            read: *mut c_void,
            location: *const c_char,
            offset: u64,
            destination: *mut c_void,
            size: usize,
        ) -> i32 {
            // SAFETY: kiln passes back our closure, with a C string and `size` bytes that are not yet initialized.
            unsafe {
                destination.cast::<u8>().write_bytes(0, size);
                let buffer = std::slice::from_raw_parts_mut(destination.cast(), size);
                let location = Path::new(OsStr::from_bytes(CStr::from_ptr(location).to_bytes()));
                (*read.cast::<Read>())(location, offset, buffer).is_err().into()
            }
        }

        let &Handle { api, raw, .. } = self.handle();
        let (data, user) = (bytes.as_ptr().cast(), std::ptr::from_mut(&mut read).cast());
        // SAFETY: the bytes and the closure outlive the call.
        unsafe {
            Model::create(self, |made, error| {
                (api.kiln_model_load_with_reader)(raw, data, bytes.len(), fill::<Read>, user, made, error)
            })
        }
    }

    /// Describes an ONNX file for a person to read, whether or not it loads. Each line comes after its topic:
    /// `"format"`, `"input"`, `"output"`, `"op"` or `"obstacle"`.
    pub fn survey(&self, path: impl AsRef<Path>) -> Result<Vec<(String, String)>> {
        let &Handle { api, raw, .. } = self.handle();
        let path = to_c(path.as_ref().as_os_str().as_bytes())?;
        // SAFETY: the path outlives the call.
        let lines = text::collect(api, |callback, user, error| unsafe {
            (api.kiln_survey_file)(raw, path.as_ptr(), callback, user, error)
        })?;
        Ok(lines.into_iter().map(|(topic, line)| (topic, String::from_utf8_lossy(&line).into())).collect())
    }
}
