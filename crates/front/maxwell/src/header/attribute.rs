//! Byte addresses in the space of a vertex or fragment.

pub const PRIMITIVE_ID: u32 = 0x60;
pub const LAYER: u32 = 0x64;
pub const VIEWPORT_INDEX: u32 = 0x68;
pub const POINT_SIZE: u32 = 0x6c;
pub const POSITION: u32 = 0x70;
pub const POSITION_W: u32 = 0x7c;
pub const GENERIC: u32 = 0x80;
pub const GENERIC_END: u32 = 0x280;
pub const BACK_COLORS: u32 = 0x2a0;
pub const CLIP_DISTANCE: u32 = 0x2c0;
pub const POINT_COORD: u32 = 0x2e0;
pub const FOG: u32 = 0x2e8;
pub const TESS_COORD: u32 = 0x2f0;
pub const INSTANCE_ID: u32 = 0x2f8;
pub const VERTEX_ID: u32 = 0x2fc;
pub const TEXTURE_COORDS: u32 = 0x300;
pub const TEXTURE_COORDS_END: u32 = 0x3a0;
pub const VIEWPORT_MASK: u32 = 0x3a0;
pub const FRONT_FACING: u32 = 0x3fc;
/// The rest are in the space of a patch.
pub const INNER_LEVELS: u32 = 0x10;
pub const INNER_LEVELS_END: u32 = 0x18;
pub const PATCH_GENERIC: u32 = 0x20;
pub const PATCH_END: u32 = 0x200;

/// The generic attributes are the first slots, and those of fixed-function OpenGL follow.
pub const GENERIC_SLOTS: u32 = 32;
const FIRST_TEXTURE_SLOT: u32 = GENERIC_SLOTS + 4;
const FOG_SLOT: u32 = FIRST_TEXTURE_SLOT + 10;
pub const SLOT_COUNT: u32 = FOG_SLOT + 1;

/// The slot of four components that holds an attribute, and its component there. Built-ins have none.
pub fn slot_of(address: u32) -> Option<(u32, u32)> {
    let from = |start: u32, first_slot: u32| Some((first_slot + (address - start) / 16, (address - start) % 16 / 4));
    match address {
        GENERIC..CLIP_DISTANCE => from(GENERIC, 0),
        TEXTURE_COORDS..TEXTURE_COORDS_END => from(TEXTURE_COORDS, FIRST_TEXTURE_SLOT),
        FOG => from(FOG, FOG_SLOT),
        _ => None,
    }
}

/// The addresses of the components of a slot.
pub fn addresses_of(slot: u32) -> impl Iterator<Item = u32> {
    let (start, components) = match slot {
        ..FIRST_TEXTURE_SLOT => (GENERIC + 16 * slot, 4),
        FOG_SLOT => (FOG, 1),
        _ => (TEXTURE_COORDS + 16 * (slot - FIRST_TEXTURE_SLOT), 4),
    };
    (start..).step_by(4).take(components)
}

/// The host's location for a slot. The fixed-function ones go down from the last, where generic ones are rare.
pub fn location_of(slot: u32) -> u32 {
    if slot < GENERIC_SLOTS { slot } else { 2 * GENERIC_SLOTS - 1 - slot }
}
