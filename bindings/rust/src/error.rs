use std::fmt;

use crate::sys::{self, Api, ErrorSlot};
use crate::text::from_c;

/// The result of anything that can fail. After a failure every object is still usable.
pub type Result<T> = std::result::Result<T, Error>;

/// The kind of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// The call is wrong, as with an input that the model cannot take.
    InvalidArgument,
    /// A file, or the library itself, cannot be read.
    Io,
    /// The bytes are not a well-formed ONNX model.
    InvalidModel,
    /// The model needs something that kiln lacks.
    Unsupported,
    /// A tensor held an index outside the axis that it indexes.
    OutOfRange,
    /// Memory ran out.
    OutOfMemory,
    /// The device is missing, or its driver failed.
    Device,
    /// A bug in kiln.
    Internal,
    /// A run that may not compile met shapes that have no plan yet.
    NotReady,
    /// A [`Canceller`](crate::Canceller) stopped the run.
    Cancelled,
    /// A status of a library that is newer than this crate.
    Unknown,
}

impl Status {
    fn from_raw(status: sys::kiln_status) -> Self {
        match status {
            sys::KILN_INVALID_ARGUMENT => Self::InvalidArgument,
            sys::KILN_IO_ERROR => Self::Io,
            sys::KILN_INVALID_MODEL => Self::InvalidModel,
            sys::KILN_UNSUPPORTED => Self::Unsupported,
            sys::KILN_OUT_OF_RANGE => Self::OutOfRange,
            sys::KILN_OUT_OF_MEMORY => Self::OutOfMemory,
            sys::KILN_DEVICE_ERROR => Self::Device,
            sys::KILN_INTERNAL => Self::Internal,
            sys::KILN_NOT_READY => Self::NotReady,
            sys::KILN_CANCELLED => Self::Cancelled,
            _ => Self::Unknown,
        }
    }
}

/// A failure, which displays as its cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    status: Status,
    message: String,
}

impl Error {
    /// What kind of failure this is.
    pub fn status(&self) -> Status {
        self.status
    }

    pub(crate) fn new(status: Status, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    #[cold]
    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(Status::InvalidArgument, message)
    }

    #[cold]
    unsafe fn take(api: &Api, status: sys::kiln_status, error: *mut sys::kiln_error) -> Self {
        // SAFETY: the caller owns the error, and both functions accept null.
        unsafe {
            let message = from_c((api.kiln_error_message)(error));
            (api.kiln_error_release)(error);
            Self::new(Status::from_raw(status), message)
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl Api {
    /// Makes a call of kiln.h that takes an error slot last.
    #[inline]
    pub(crate) fn check(&self, call: impl FnOnce(ErrorSlot) -> sys::kiln_status) -> Result<()> {
        let mut error = std::ptr::null_mut();
        match call(&mut error) {
            sys::KILN_OK => Ok(()),
            // SAFETY: the failed call gave us its error.
            status => Err(unsafe { Error::take(self, status, error) }),
        }
    }

    /// The same for a call that stores its result through the argument before the slot.
    pub(crate) fn get<T: Default>(&self, call: impl FnOnce(*mut T, ErrorSlot) -> sys::kiln_status) -> Result<T> {
        let mut result = T::default();
        self.check(|error| call(&mut result, error))?;
        Ok(result)
    }
}
