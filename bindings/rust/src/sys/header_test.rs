//! Holds the declarations against kiln.h: none is missing, and the C compiler agrees with each.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::{Command, Stdio};

use super::{CONSTANTS, FUNCTIONS, STRUCTS};

const HEADER: &str = include_str!("../../../../abi/include/kiln/kiln.h");

const RUST_TYPES: &str = "
typedef int32_t i32; typedef int64_t i64; typedef size_t usize; typedef double f64;
typedef uint32_t u32; typedef uint64_t u64;
typedef char c_char; typedef void c_void; typedef kiln_error** ErrorSlot;
";

pub struct Struct {
    pub name: &'static str,
    pub size: usize,
    /// Name, type and offset.
    pub fields: &'static [(&'static str, &'static str, usize)],
}

pub struct Function {
    pub name: &'static str,
    pub parameters: &'static [&'static str],
    pub result: &'static str,
}

fn c_type(rust: &str) -> String {
    if let Some(target) = rust.strip_prefix("*const ") {
        format!("{} const*", c_type(target))
    } else if let Some(target) = rust.strip_prefix("*mut ") {
        format!("{}*", c_type(target))
    } else if let Some((element, count)) = rust.trim_matches(['[', ']']).split_once(';') {
        format!("{}[{count}]", c_type(element))
    } else if rust.is_empty() {
        "void".into()
    } else {
        rust.into()
    }
}

fn has_type(expression: &str, c_type: &str) -> String {
    format!("__builtin_types_compatible_p(__typeof__({expression}), {c_type})")
}

fn claims() -> Vec<String> {
    let mut claims: Vec<_> = CONSTANTS.iter().map(|(name, value)| format!("{name} == {value}")).collect();
    for Struct { name, size, fields } in STRUCTS {
        claims.push(format!("sizeof({name}) == {size}"));
        for (field, rust, offset) in *fields {
            let field = field.trim_start_matches("r#");
            claims.push(format!("offsetof({name}, {field}) == {offset}"));
            claims.push(has_type(&format!("(({name}*)0)->{field}"), &c_type(rust)));
        }
    }
    for Function { name, parameters, result } in FUNCTIONS {
        let parameters: Vec<_> = parameters.iter().map(|rust| c_type(rust)).collect();
        let parameters = if parameters.is_empty() { "void".into() } else { parameters.join(", ") };
        claims.push(has_type(name, &format!("{}({parameters})", c_type(result))));
    }
    claims
}

/// The word before `end` in each line of the header that begins with `start`.
fn names(start: &str, end: &str) -> BTreeSet<&'static str> {
    let lines = HEADER.lines().filter_map(|line| line.strip_prefix(start));
    lines.filter_map(|line| line.split_once(end)?.0.rsplit(' ').next()).collect()
}

#[test]
fn every_function_struct_and_constant_is_declared() {
    assert_eq!(names("KILN_API ", "("), FUNCTIONS.iter().map(|function| function.name).collect());
    assert_eq!(names("typedef struct ", " {"), STRUCTS.iter().map(|record| record.name).collect());

    let mut constants = names("#define ", " ");
    constants.retain(|name| !["KILN_API", "KILN_VERSION_MINOR", "KILN_VERSION_PATCH"].contains(name));
    assert_eq!(constants, CONSTANTS.iter().map(|(name, _)| *name).collect());
}

#[test]
fn signatures_layouts_and_values_are_those_of_the_header() {
    let mut compiler =
        Command::new("cc").args(["-fsyntax-only", "-xc", "-"]).stdin(Stdio::piped()).spawn().expect("cc runs");
    let mut source = compiler.stdin.take().unwrap();
    write!(source, "{HEADER}{RUST_TYPES}").unwrap();
    for claim in claims() {
        writeln!(source, "_Static_assert({claim}, {claim:?});").unwrap();
    }
    drop(source);
    assert!(compiler.wait().unwrap().success());
}
