; The programs of crates/dev/conformance/tests/gcn. After a change, make assembly.bin again:
;   llvm-mc -triple=amdgcn -mcpu=bonaire -filetype=obj assembly.s -o assembly.o
;   llvm-objcopy -O binary --only-section=.text assembly.o assembly.bin
;
; s[0:3] is the V# of the input words, s[4:7] that of the results, s[8:9] points to a table and s[10:11] to the input.

.macro program name
  .ascii "program \name:"
  .p2align 2, 0x20
.endm

; v0 is the lane, v1 its byte offset and v2 its input word.
.macro compute name
  program \name
  s_mov_b32 m0, -1
  v_lshlrev_b32 v1, 2, v0
  buffer_load_dword v2, v1, s[0:3], 0 offen
.endm

; v0 and v1 are the position.
.macro pixel name
  program \name
  v_cvt_u32_f32 v0, v0
  v_cvt_u32_f32 v1, v1
  v_mad_u32_u24 v0, v1, 16, v0
  v_lshlrev_b32 v1, 2, v0
  buffer_load_dword v2, v1, s[0:3], 0 offen
.endm

.macro finish register
  buffer_store_dword \register, v1, s[4:7], 0 offen
  s_endpgm
.endm

.macro finish4 registers
  v_lshlrev_b32 v1, 4, v0
  buffer_store_dwordx4 \registers, v1, s[4:7], 0 offen
  s_endpgm
.endm

.macro cover_screen
  v_and_b32 v10, 1, v0
  v_lshrrev_b32 v11, 1, v0
  v_cvt_f32_u32 v10, v10
  v_cvt_f32_u32 v11, v11
  v_mad_f32 v10, v10, 4.0, -1.0
  v_mad_f32 v11, v11, 4.0, -1.0
  v_mov_b32 v12, 0
  v_mov_b32 v13, 1.0
  exp pos0 v10, v11, v12, v13 done
.endm

; Sums v2 over the active lanes into s22, as compilers do.
.macro sum_wave
  s_or_saveexec_b64 s[20:21], -1
  v_cndmask_b32 v3, 0, v2, s[20:21]
  .irp distance, 1, 2, 4, 8, 16
    ds_swizzle_b32 v4, v3 offset:(\distance << 10 | 31)
    v_add_i32 v3, vcc, v3, v4
  .endr
  v_readlane_b32 s22, v3, 0
  v_readlane_b32 s23, v3, 63
  s_add_u32 s22, s22, s23
  s_mov_b64 exec, s[20:21]
.endm

program triangle
  cover_screen
  s_endpgm

; Waves

compute first_lane
  v_cmpx_lt_u32 vcc, 4, v0
  v_readfirstlane_b32 s20, v2
  v_mov_b32 v2, s20
  finish v2

compute scalar_after_loop
  v_and_b32 v2, 63, v2
  s_mov_b64 s[20:21], exec
  s_mov_b32 s22, 0
1:
  s_add_u32 s22, s22, 1
  v_cmpx_lt_u32 vcc, s22, v2
  s_cbranch_execnz 1b
  s_mov_b64 exec, s[20:21]
  v_mov_b32 v2, s22
  finish v2

compute scalar_after_skip
  s_mov_b32 s22, 1
  v_cmp_eq_u32 vcc, 3, v0
  s_and_saveexec_b64 s[20:21], vcc
  s_cbranch_execz 1f
  s_mov_b32 s22, 2
1:
  s_mov_b64 exec, s[20:21]
  v_mov_b32 v2, s22
  finish v2

compute mask_after_skip
  s_mov_b64 s[22:23], 0
  v_cmp_eq_u32 vcc, 3, v0
  s_and_saveexec_b64 s[20:21], vcc
  s_cbranch_execz 1f
  s_mov_b64 s[22:23], -1
1:
  s_mov_b64 exec, s[20:21]
  v_cndmask_b32 v2, 1, 2, s[22:23]
  finish v2

compute vote_by_vcc
  v_mov_b32 v2, 1
  v_cmp_eq_u32 vcc, 3, v0
  s_cbranch_vccz 1f
  v_mov_b32 v2, 2
1:
  finish v2

compute vote_by_exec
  v_mov_b32 v2, 1
  s_mov_b64 s[20:21], exec
  v_cmpx_eq_u32 vcc, 3, v0
  s_cbranch_execz 1f
  s_mov_b64 exec, s[20:21]
  v_mov_b32 v2, 2
1:
  s_mov_b64 exec, s[20:21]
  finish v2

compute vote_by_scc
  v_cmp_eq_u32 vcc, 3, v0
  s_and_b64 vcc, vcc, exec
  s_cselect_b32 s20, 2, 1
  v_mov_b32 v2, s20
  finish v2

compute neighbour_after_write
  ds_write_b32 v1, v2
  v_xor_b32 v3, 0xfc, v1
  ds_read_b32 v2, v3
  finish v2

compute neighbour_before_write
  ds_write_b32 v1, v2
  s_barrier
  v_xor_b32 v3, 0xfc, v1
  ds_read_b32 v2, v3
  ds_write_b32 v1, v0
  finish v2

compute own_slot
  ds_write_b32 v1, v2
  ds_add_u32 v1, v0
  ds_read_b32 v2, v1
  finish v2

; Each lane reads from one of four buffers in the table.
.macro waterfall
  v_and_b32 v2, 3, v2
  v_lshlrev_b32 v4, 4, v2
  s_mov_b64 s[20:21], exec
1:
  v_readfirstlane_b32 s22, v4
  v_cmp_eq_u32 vcc, s22, v4
  s_and_saveexec_b64 vcc, vcc
  s_load_dwordx4 s[24:27], s[8:9], s22
  buffer_load_dword v3, v1, s[24:27], 0 offen
  s_xor_b64 exec, exec, vcc
  s_cbranch_execnz 1b
  s_mov_b64 exec, s[20:21]
.endm

compute buffer_array
  waterfall
  finish v3

compute buffer_array_in_wave
  waterfall
  v_readlane_b32 s20, v3, 5
  v_xor_b32 v3, s20, v3
  finish v3

pixel quad_ballot
  v_cmp_gt_i32 vcc, 0, v2
  v_mbcnt_lo_u32_b32 v3, -1, 0
  v_mbcnt_hi_u32_b32 v3, -1, v3
  v_and_b32 v3, 60, v3
  v_lshr_b64 v[4:5], vcc, v3
  v_and_b32 v4, 15, v4
  finish v4

pixel sum_of_pixels
  sum_wave
  v_mov_b32 v2, s22
  finish v2

program sum_of_vertices
  v_lshlrev_b32 v1, 2, v0
  buffer_load_dword v2, v1, s[0:3], 0 offen
  sum_wave
  s_bcnt1_i32_b64 s23, exec
  s_not_b64 s[24:25], exec
  s_bcnt1_i32_b64 s24, s[24:25]
  v_mov_b32 v4, s22
  v_mov_b32 v5, s23
  v_mov_b32 v6, s24
  v_mov_b32 v7, 0
  cover_screen
  finish4 v[4:7]

program no_color
  s_endpgm

pixel absent_lane_loads
  s_mov_b64 exec, -1
  buffer_load_dword v2, off, s[0:3], 0
  v_readlane_b32 s20, v2, 40
  v_mov_b32 v2, s20
  finish v2

; Data shares

compute limit_in_m0
  ds_write_b32 v1, v2
  s_mov_b32 m0, 40
  ds_write_b32 v1, v0
  ds_read_b32 v4, v1
  s_mov_b32 m0, -1
  ds_read_b32 v5, v1
  v_mov_b32 v6, 0
  v_mov_b32 v7, 0
  finish4 v[4:7]

compute operands_in_memory
  ds_write_b32 v1, v2
  ds_write_b32 v1, v0 offset:256
  ds_add_src2_u32 v1 offset:64
  v_add_i32 v3, vcc, 512, v1
  ds_write_src2_b32 v3 offset:(0x8000 - 128)
  v_or_b32 v8, (0x8000 - 64) << 17, v3
  ds_xor_src2_b32 v8 offset:0x8000
  ds_read_b32 v4, v1
  ds_read_b32 v5, v3
  v_lshlrev_b32 v8, 1, v1
  v_mov_b32 v10, v2
  v_or_b32 v11, 0x80000000, v0
  v_mov_b32 v12, 5
  v_mov_b32 v13, 6
  ds_write_b64 v8, v[12:13] offset:1024
  ds_condxchg32_rtn_b64 v[12:13], v8, v[10:11] offset:1024
  ds_read_b64 v[6:7], v8 offset:1024
  v_add_i32 v7, vcc, v7, v13
  finish4 v[4:7]

compute wide_atomics
  v_mov_b32 v8, 0
  v_mov_b32 v9, 0
  ds_write_b64 v8, v[8:9]
  ds_write_b64 v8, v[8:9] offset:8
  v_mov_b32 v3, v0
  ds_add_u64 v8, v[2:3]
  ds_max_u32 v8, v2 offset:12
  v_and_b32 v10, 3, v0
  ds_write_b8 v10, v10 offset:8
  ds_read_b128 v[4:7], v8
  finish4 v[4:7]

compute load_into_lds
  s_mov_b32 m0, 256
  buffer_load_dword v1, s[0:3], 0 offen offset:8 lds
  s_mov_b32 m0, -1
  v_xor_b32 v3, 4, v1
  ds_read_b32 v2, v3 offset:264
  finish v2

compute global_counter
  s_mov_b32 m0, 0x100008
  v_cmpx_gt_i32 vcc, 0, v2
  ds_append v4 offset:4 gds
  s_mov_b64 exec, -1
  ds_consume v4 offset:4 gds
  v_mov_b32 v8, 0
  ds_add_u32 v8, v2 gds
  ds_add_u32 v8, v2 offset:8 gds
  s_mov_b32 m0, 0x100
  ds_read2_b32 v[5:6], v8 offset0:4 offset1:5 gds
  ds_read_b32 v7, v8 offset:24 gds
  finish4 v[4:7]

; Addresses

; The input holds the high word of a pointer to the results.
compute computed_addresses
  buffer_load_dword v9, off, s[0:3], 0
  v_add_i32 v8, vcc, 0x400, v1
  flat_load_dword v4, v[8:9]
  v_add_i32 v10, vcc, 1, v0
  v_mov_b32 v11, v9
  flat_load_ubyte v5, v[10:11]
  v_add_i32 v10, vcc, 0x4000, v1
  flat_load_dword v6, v[10:11]
  v_readfirstlane_b32 s21, v9
  s_mov_b32 s20, 16
  s_mov_b32 s22, 40
  s_mov_b32 s23, 0x27fac
  buffer_load_dword v7, v1, s[20:23], 0 offen
  v_lshlrev_b32 v8, 4, v0
  v_add_i32 v8, vcc, 0x1000000, v8
  flat_store_dwordx4 v[8:9], v[4:7]
  s_endpgm

compute flat_scratch_memory
  s_mov_b32 flat_scratch_lo, 256
  flat_load_dword v2, v[2:3]
  finish v2

; Images. The table holds a T# and then an S#.

.macro image name
  compute \name
  s_load_dwordx8 s[24:31], s[8:9], 0
  s_load_dwordx4 s[32:35], s[8:9], 8
  v_and_b32 v8, 7, v0
  v_lshrrev_b32 v9, 3, v0
.endm

image packed_loads
  image_load_pck v4, v[8:9], s[24:31] dmask:1 unorm
  image_load_pck_sgn v5, v[8:9], s[24:31] dmask:1 unorm
  v_mov_b32 v7, 9
  image_load v[6:7], v[8:9], s[24:31] dmask:2 unorm tfe
  finish4 v[4:7]

image packed_store
  image_store_pck v2, v[8:9], s[24:31] dmask:1 unorm
  s_endpgm

; Lanes 0 to 15 write level 1, the next four level 2, and the rest levels that do not exist.
image store_to_levels
  v_lshrrev_b32 v10, 4, v0
  v_add_i32 v10, vcc, 1, v10
  v_and_b32 v8, 3, v0
  v_bfe_u32 v9, v0, 2, 2
  image_store_mip v2, v[8:10], s[24:31] dmask:1 unorm
  s_endpgm

image gather_from_level
  v_cvt_f32_u32 v8, v8
  v_cvt_f32_u32 v9, v9
  v_mul_f32 v8, 0x3e800000, v8
  v_mul_f32 v9, 0x3e800000, v9
  v_mov_b32 v10, 1.0
  image_gather4_l v[4:7], v[8:10], s[24:31], s[32:35] dmask:1
  finish4 v[4:7]

image wide_image_atomic
  v_mov_b32 v8, 1
  v_mov_b32 v9, 0
  v_mov_b32 v3, v0
  image_atomic_add v[2:3], v[8:9], s[24:31] dmask:3 unorm
  s_endpgm

; The table holds two T#s, of which each lane takes one.
image image_array
  v_and_b32 v4, 1, v2
  v_lshlrev_b32 v4, 5, v4
  s_mov_b64 s[20:21], exec
1:
  v_readfirstlane_b32 s22, v4
  v_cmp_eq_u32 vcc, s22, v4
  s_and_saveexec_b64 vcc, vcc
  s_load_dwordx8 s[24:31], s[8:9], s22
  image_load v3, v[8:9], s[24:31] dmask:1 unorm
  s_xor_b64 exec, exec, vcc
  s_cbranch_execnz 1b
  s_mov_b64 exec, s[20:21]
  finish v3

; Arithmetic

; Two segments of 2/pi for an argument whose exponent grows with the lane.
compute two_over_pi
  v_mov_b32 v8, 0
  v_mad_u32_u24 v9, v0, 16, 0
  v_add_i32 v9, vcc, 1023, v9
  v_lshlrev_b32 v9, 20, v9
  v_trig_preop_f64 v[4:5], v[8:9], 0
  v_trig_preop_f64 v[6:7], v[8:9], 1
  finish4 v[4:7]
