//! Each macro declares a part of kiln.h, and for the tests also keeps its text.

macro_rules! constants {
    ($($name:ident = $value:literal,)*) => {
        $(pub const $name: i32 = $value;)*

        #[cfg(test)]
        const CONSTANTS: &[(&str, i32)] = &[$((stringify!($name), $value)),*];
    };
}

macro_rules! opaque {
    ($($name:ident),*) => {
        $(#[repr(C)] pub struct $name([u8; 0]);)*
    };
}

macro_rules! structs {
    ($($name:ident { $($field:ident: $type:ty,)* })*) => {
        $(
            #[repr(C)]
            #[derive(Clone, Copy, Debug)]
            pub struct $name {
                pub struct_size: usize,
                $(pub $field: $type,)*
            }

            impl Default for $name {
                #[inline]
                fn default() -> Self {
                    // SAFETY: these are C structs, in which zero is every field's default.
                    Self { struct_size: size_of::<Self>(), ..unsafe { std::mem::zeroed() } }
                }
            }
        )*

        #[cfg(test)]
        const STRUCTS: &[header_test::Struct] = &[$(header_test::Struct {
            name: stringify!($name),
            size: size_of::<$name>(),
            fields: &[$((stringify!($field), stringify!($type), std::mem::offset_of!($name, $field))),*],
        }),*];
    };
}

macro_rules! functions {
    ($($name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        pub struct Api {
            $(pub $name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        impl Api {
            /// # Safety
            /// The library must be kiln, and must stay open.
            pub unsafe fn find(library: &libloading::Library) -> Result<Self, libloading::Error> {
                // SAFETY: the types are those of kiln.h.
                unsafe { Ok(Self { $($name: *library.get(stringify!($name).as_bytes())?,)* }) }
            }
        }

        #[cfg(test)]
        const FUNCTIONS: &[header_test::Function] = &[$(header_test::Function {
            name: stringify!($name),
            parameters: &[$(stringify!($parameter)),*],
            result: concat!($(stringify!($result))?),
        }),*];
    };
}
