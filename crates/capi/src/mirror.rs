//! Converts between the library's types and the C types that mirror them, and reads and writes structs that may grow.
//!
//! A field of an enumeration is a `MaybeUninit`, since C may put any number there. The header shows the plain type.

use std::mem::MaybeUninit;

use crate::error::{RelumeError, Result};
use crate::pointers::{borrow, list};

/// Stands for a number that is left out.
pub const RELUME_ABSENT: u32 = 0xffff_ffff;

/// A C type that can be read as a `T`.
pub(crate) trait Read<T> {
    /// Each pointer in it must be null or valid.
    unsafe fn read(&self) -> Result<T>;
}

/// A C type that can stand for a `T`.
pub(crate) trait Show<T> {
    fn show(value: &T) -> Self;
}

macro_rules! mirror_plain {
    ($($ty:ty),*) => {$(
        impl Read<$ty> for $ty {
            unsafe fn read(&self) -> Result<$ty> {
                Ok(*self)
            }
        }

        impl Show<$ty> for $ty {
            fn show(value: &$ty) -> Self {
                *value
            }
        }
    )*};
}
mirror_plain!(bool, u8, u32, u64, [bool; 3], [u32; 2], [u32; 3], [u32; 4]);

impl<T: TryFrom<u32>> Read<Option<T>> for u32 {
    unsafe fn read(&self) -> Result<Option<T>> {
        if *self == RELUME_ABSENT {
            return Ok(None);
        }
        T::try_from(*self).map(Some).map_err(|_| RelumeError::argument(format!("{self} is too large")))
    }
}

impl<T: Copy + Into<u32>> Show<Option<T>> for u32 {
    fn show(value: &Option<T>) -> Self {
        value.map_or(RELUME_ABSENT, T::into)
    }
}

impl<const N: usize> Read<Option<[u32; N]>> for *const u32 {
    unsafe fn read(&self) -> Result<Option<[u32; N]>> {
        Ok(unsafe { self.cast::<[u32; N]>().as_ref() }.copied())
    }
}

/// Only defaults are shown, and those leave out whatever lies behind a pointer.
impl<C, T> Show<Option<T>> for *const C {
    fn show(_: &Option<T>) -> Self {
        std::ptr::null()
    }
}

/// Reads an array that C passes as its start and its length.
pub(crate) unsafe fn read_list<C: Read<T>, T>(start: *const C, count: usize, name: &str) -> Result<Vec<T>> {
    let items = unsafe { list(start, count, name) }?;
    items.iter().map(|item| unsafe { item.read() }.map_err(|error| error.within(name))).collect()
}

/// The number that C has put in a field of an enumeration.
pub(crate) unsafe fn number_in<C>(field: &MaybeUninit<C>) -> u32 {
    const { assert!(size_of::<C>() == size_of::<u32>()) };
    unsafe { field.as_ptr().cast::<u32>().read() }
}

/// Pairs the variants of a C enumeration with those of the same names in the library's. With `Option`, `None` is one.
macro_rules! mirror_enum {
    ($c:ident => Option<$module:ident::$rust:ident>: $($variant:ident)*) => {
        mirror_enum!($c, Option<$module::$rust>, None => (None), $($variant => (Some($module::$rust::$variant))),*);
    };
    ($c:ident => $module:ident::$rust:ident: $($variant:ident)*) => {
        mirror_enum!($c, $module::$rust, $($variant => ($module::$rust::$variant)),*);
    };
    ($c:ident, $rust:ty, $($variant:ident => ($value:expr)),*) => {
        impl $c {
            const PAIRS: &[(u32, $rust)] = &[$((Self::$variant as u32, $value)),*];
        }

        impl $crate::mirror::Read<$rust> for std::mem::MaybeUninit<$c> {
            unsafe fn read(&self) -> $crate::error::Result<$rust> {
                let number = unsafe { $crate::mirror::number_in(self) };
                let pair = $c::PAIRS.iter().find(|&&(known, _)| known == number);
                pair.map(|&(_, value)| value).ok_or_else(|| $crate::error::RelumeError::unknown(number, stringify!($c)))
            }
        }

        impl $crate::mirror::Show<$rust> for std::mem::MaybeUninit<$c> {
            fn show(value: &$rust) -> Self {
                let pair = $c::PAIRS.iter().find(|(_, known)| known == value);
                let number = pair.map_or($crate::mirror::RELUME_ABSENT, |&(number, _)| number);
                // SAFETY: the enumeration has the layout of a `u32`, and a `MaybeUninit` may hold any.
                unsafe { std::mem::transmute::<u32, Self>(number) }
            }
        }
    };
}
pub(crate) use mirror_enum;

/// Pairs the fields of a C state with those of the same names in the library's.
macro_rules! mirror_state {
    ($c:ident => $rust:ty, fields: $($field:ident)*; lists: $($list:ident[$count:ident])*) => {
        // SAFETY: it starts with its size, and holds only numbers, booleans and pointers.
        unsafe impl $crate::mirror::Growing for $c {}

        impl $crate::mirror::Read<$rust> for $c {
            unsafe fn read(&self) -> $crate::error::Result<$rust> {
                use $crate::mirror::{Read, read_list};
                let stage = unsafe { Read::read(&self.stage) }.map_err(|error| error.within("stage"))?;
                let mut state = <$rust>::new(stage);
                $(state.$field = unsafe { Read::read(&self.$field) }.map_err(|error| error.within(stringify!($field)))?;)*
                $(state.$list = unsafe { read_list(self.$list, self.$count, stringify!($list)) }?;)*
                Ok(state)
            }
        }

        impl $crate::mirror::Show<$rust> for $c {
            fn show(defaults: &$rust) -> Self {
                Self {
                    struct_size: 0,
                    $($field: $crate::mirror::Show::show(&defaults.$field),)*
                    $($list: std::ptr::null(), $count: 0,)*
                }
            }
        }
    };
}
pub(crate) use mirror_state;

/// A struct that later versions may append fields to. They must start at or behind its old size, not in its padding.
///
/// # Safety
/// It starts with its size as a `usize`, and all of it may be zero.
pub(crate) unsafe trait Growing: Sized {
    /// Reads a struct of any version. What an earlier one lacks keeps its default, and what a later one adds must be 0.
    unsafe fn load(source: *const Self, mut defaults: Self, name: &str) -> Result<Self> {
        let size = unsafe { stated_size(source, name) }?;
        let source = source.cast::<u8>();
        let known = size.min(size_of::<Self>());
        let added = unsafe { list(source.add(known), size - known, name) }?;
        if added.iter().any(|&byte| byte != 0) {
            return Err(RelumeError::argument(format!("`{name}` sets a field of a later version")));
        }
        unsafe { (&raw mut defaults).cast::<u8>().copy_from_nonoverlapping(source, known) };
        Ok(defaults)
    }

    /// Writes as much as the caller's `struct_size` has room for, and zeros what a later version adds.
    unsafe fn store(self, target: *mut Self, name: &str) -> Result<()> {
        let size = unsafe { stated_size(target, name) }?;
        unsafe {
            target.cast::<u8>().write_bytes(0, size);
            target.cast::<u8>().copy_from_nonoverlapping((&raw const self).cast(), size.min(size_of::<Self>()));
            target.cast::<usize>().write(size);
        }
        Ok(())
    }

    fn zeroed() -> Self {
        // SAFETY: this is the promise of the trait.
        unsafe { std::mem::zeroed() }
    }
}

unsafe fn stated_size<T>(pointer: *const T, name: &str) -> Result<usize> {
    const LARGEST: usize = 1 << 16;
    let size = *unsafe { borrow(pointer.cast::<usize>(), name) }?;
    if size <= size_of::<usize>() || size > LARGEST || !size.is_multiple_of(align_of::<T>()) {
        return Err(RelumeError::argument(format!("the `struct_size` of `{name}` is {size}: set it with sizeof")));
    }
    Ok(size)
}
