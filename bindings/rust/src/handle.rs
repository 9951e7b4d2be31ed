use std::fmt;

use crate::Result;
use crate::sys::{Api, ErrorSlot, kiln_status};

/// One reference to an object of the library. Its owner says which threads may use it.
pub(crate) struct Handle<T> {
    pub api: &'static Api,
    pub raw: *mut T,
    release: unsafe extern "C" fn(*mut T),
}

impl<T> Handle<T> {
    /// # Safety
    /// `raw` must be null, or a reference that is the caller's to give away and that `release` drops.
    pub unsafe fn adopt(api: &'static Api, raw: *mut T, release: unsafe extern "C" fn(*mut T)) -> Self {
        Self { api, raw, release }
    }

    /// # Safety
    /// `create` must store such a reference if it succeeds.
    pub unsafe fn create(
        api: &'static Api,
        release: unsafe extern "C" fn(*mut T),
        create: impl FnOnce(*mut *mut T, ErrorSlot) -> kiln_status,
    ) -> Result<Self> {
        let mut raw = std::ptr::null_mut();
        api.check(|error| create(&mut raw, error))?;
        Ok(Self { api, raw, release })
    }
}

impl<T> Drop for Handle<T> {
    fn drop(&mut self) {
        // SAFETY: the reference is ours, and may be released in any order and on any thread.
        unsafe { (self.release)(self.raw) }
    }
}

impl<T> fmt::Debug for Handle<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.raw.fmt(formatter)
    }
}
