//! Enumerations that tokens give by number and listings by name.

/// Defines an enum from rows of a number, a variant and a name. A fourth column becomes the method that follows.
macro_rules! numbered {
    ($(#[$doc:meta])* enum $enum:ident { $($number:literal $variant:ident $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum $enum {
            $($variant,)*
        }

        impl $enum {
            pub(super) fn from_number(number: u32) -> Option<Self> {
                match number {
                    $($number => Some(Self::$variant),)*
                    _ => None,
                }
            }

            /// How a listing spells it.
            pub(super) fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
    (
        $(#[$doc:meta])* enum $enum:ident { $($number:literal $variant:ident $name:literal $column:literal,)* }
        $(#[$method_doc:meta])* fn $method:ident;
    ) => {
        numbered! { $(#[$doc])* enum $enum { $($number $variant $name,)* } }

        impl $enum {
            $(#[$method_doc])*
            pub(super) fn $method(self) -> &'static [u8] {
                match self {
                    $(Self::$variant => $column.as_bytes(),)*
                }
            }
        }
    };
}

pub(super) use numbered;
