//! Finding the library. It is one test in a process of its own, as a process opens the library once.

use kiln::{Runtime, Status};

fn failure_with(file: &str) -> String {
    // SAFETY: no other thread uses the environment.
    unsafe { std::env::set_var("KILN_LIBRARY", file) };
    let error = Runtime::new().unwrap_err();
    assert_eq!(error.status(), Status::Io);
    error.to_string()
}

#[test]
fn a_failure_says_where_it_looked_and_is_not_final() {
    let library = std::env::var_os("KILN_LIBRARY").expect("KILN_LIBRARY names the library to test");

    let missing = failure_with("/no/such/libkiln.so");
    assert!(missing.contains("/no/such/libkiln.so (named by KILN_LIBRARY)"), "{missing}");
    let other = failure_with("libm.so.6");
    assert!(other.contains("libm.so.6") && other.contains("kiln_version"), "{other}");

    // SAFETY: the file is kiln.
    let open = || unsafe { kiln::open_library(&library) };
    open().unwrap();
    let (major, minor, patch) = kiln::version().unwrap();
    assert_eq!(format!("{major}.{minor}.{patch}"), env!("CARGO_PKG_VERSION"));
    assert!(open().unwrap_err().to_string().contains("already in use"));
}
