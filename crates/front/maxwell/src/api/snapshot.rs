//! What an env file says about the guest, besides the state of the stage.

use serde::Deserialize;

use super::{ComponentType, DrawData, ImageFormat, TextureKind};

pub(super) struct Snapshot {
    pub constants: Vec<Constants>,
    pub textures: Vec<Texture>,
    pub images: Vec<Image>,
    pub draw_data: DrawData,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Constants {
    pub bank: u32,
    pub offset: u32,
    pub words: Vec<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Texture {
    pub handle: u32,
    pub kind: TextureKind,
    #[serde(rename = "type")]
    pub component: ComponentType,
    pub normalized: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Image {
    pub handle: u32,
    pub kind: TextureKind,
    pub format: ImageFormat,
}
