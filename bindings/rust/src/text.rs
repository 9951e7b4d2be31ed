//! Text on its way to and from C.

use std::ffi::{CStr, CString, c_char, c_void};

use crate::sys::{Api, ErrorSlot, kiln_status, kiln_text_callback};
use crate::{Error, Result};

pub(crate) fn to_c(text: impl AsRef<[u8]>) -> Result<CString> {
    let text = text.as_ref();
    CString::new(text).map_err(|_| Error::invalid(format!("{:?} holds a NUL character", String::from_utf8_lossy(text))))
}

pub(crate) fn pointer_or_null(text: &Option<CString>) -> *const c_char {
    text.as_ref().map_or(std::ptr::null(), |text| text.as_ptr())
}

/// # Safety
/// `text` must be a C string.
pub(crate) unsafe fn from_c(text: *const c_char) -> String {
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}

type Pieces = Vec<(String, Vec<u8>)>;

/// The names and texts that a call hands to its callback.
pub(crate) fn collect(
    api: &Api,
    call: impl FnOnce(kiln_text_callback, *mut c_void, ErrorSlot) -> kiln_status,
) -> Result<Pieces> {
    unsafe extern "C" fn push(pieces: *mut c_void, name: *const c_char, text: *const c_char, size: usize) {
        // SAFETY: kiln passes back our pointer, with a C string and `size` bytes.
        unsafe {
            let text = std::slice::from_raw_parts(text.cast::<u8>(), size);
            (*pieces.cast::<Pieces>()).push((from_c(name), text.to_vec()));
        }
    }
    api.get(|pieces: *mut Pieces, error| call(push, pieces.cast(), error))
}
