//! Departures from Direct3D's rules, for games whose shaders break them.

use serde::{Deserialize, Serialize};

/// Changes of meaning that a host applies to one game or one shader. All are off by default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Workarounds {
    /// Makes all float arithmetic precise.
    pub precise: bool,
    /// Makes a precise `mad` one fused operation.
    pub fused_mad: bool,
    /// Makes `rsqrt` give the greatest finite number in place of an infinity or a NaN.
    pub finite_rsqrt: bool,
    /// Makes 0 of an undefined value that enters a loop or a join.
    pub zero_undefined: bool,
    /// Clamps the tessellation factors.
    pub max_tess_factor: Option<u32>,
    /// What `WaveGetLaneCount` gives, whatever the wave.
    pub lane_count: Option<u32>,
    /// Makes `WaveGetLaneCount` give at most 32 in a group of 32 threads.
    pub lane_count_fits_group: bool,
    /// Makes `QuadReadLaneAt` give 0 for an inactive lane, in stages with thread groups.
    pub zero_inactive_quad_lanes: bool,
    /// Asks for maximal reconvergence even without wave operations, if the target has it.
    pub always_reconverge: bool,
    /// Treats every dynamic resource index as non-uniform.
    pub non_uniform: bool,
    /// Makes every barrier of a group order the unordered access views too.
    pub barriers_fence_views: bool,
    /// The same, in the shaders where some barrier does already.
    pub barriers_fence_views_alike: bool,
    /// Puts a memory barrier before each access to group-shared memory.
    pub fence_shared_memory: bool,
    /// Clamps the indices into group-shared arrays.
    pub bound_shared_memory: bool,
    /// Makes a constant buffer behind an address read as 0 past its declared size.
    pub bound_root_constant_buffers: bool,
    /// Keeps an explicit level of a cube at 8 by 8 texels or more.
    pub skip_small_cube_levels: bool,
    /// Drops the writes to `SV_ShadingRate`.
    pub ignore_shading_rate: bool,
}
