; The programs of crates/dev/conformance/tests/stages. After a change, make assembly.bin again:
;   llvm-mc -triple=amdgcn -mcpu=bonaire -filetype=obj assembly.s -o assembly.o
;   llvm-objcopy -O binary --only-section=.text assembly.o assembly.bin

.macro program name
  .ascii "program \name:"
  .p2align 2, 0x20
.endm

; ---- Vertices. s[0:3] is their V#, and s[4:7] that of a ring.

; v[4:7] is the position, v[8:11] and v[12:15] are the parameters, and v[16:19] is the second position.
.macro vertex name
  program \name
  v_lshlrev_b32 v2, 6, v0
  buffer_load_dwordx4 v[4:7], v2, s[0:3], 0 offen
  buffer_load_dwordx4 v[8:11], v2, s[0:3], 0 offen offset:16
  buffer_load_dwordx4 v[12:15], v2, s[0:3], 0 offen offset:32
  buffer_load_dwordx4 v[16:19], v2, s[0:3], 0 offen offset:48
  s_waitcnt vmcnt(0)
.endm

vertex plain
  exp pos0 v4, v5, v6, v7
  exp pos1 v16, v17, v18, v19 done
  exp param0 v8, v9, v10, v11
  exp param1 v12, v13, v14, v15
  s_endpgm

vertex export
  buffer_store_dwordx4 v[4:7], off, s[4:7], s8 glc slc
  tbuffer_store_format_xyzw v[8:11], off, s[4:7], s8 format:[BUF_DATA_FORMAT_32_32_32_32,BUF_NUM_FORMAT_UINT] offset:16
  s_endpgm

vertex export_bytes
  buffer_store_byte v4, off, s[4:7], s8
  s_endpgm

vertex export_anywhere
  buffer_store_dword v4, v8, s[4:7], s8 offen
  s_endpgm

vertex local
  s_mov_b32 m0, -1
  v_lshlrev_b32 v1, 5, v1
  ds_write_b128 v1, v[4:7]
  ds_write_b128 v1, v[8:11] offset:16
  s_endpgm

; ---- Geometry. s[0:3] is the V# of the input ring, and s[4:7] and s[8:11] are those of the streams 0 and 1.

; Copies the eight dwords of an input vertex to an output vertex, the last dword first.
.macro pass_vertex input, output, vertices
  .irp dword, 7, 6, 5, 4, 3, 2, 1, 0
    v_lshlrev_b32 v8, 2, \input
    buffer_load_dword v9, v8, s[0:3], 0 offen offset:256 * \dword glc
    s_waitcnt vmcnt(0)
    buffer_store_dword v9, off, s[4:7], s12 offset:4 * (\dword * \vertices + \output) glc slc
  .endr
.endm

.macro geometry name
  program \name
  s_mov_b32 m0, s13
.endm

.macro end_geometry
  s_sendmsg sendmsg(MSG_GS_DONE, GS_OP_NOP)
  s_endpgm
.endm

geometry stores_first
  pass_vertex v3, 2, 3
  pass_vertex v0, 0, 3
  pass_vertex v1, 1, 3
  .rept 3
    s_sendmsg sendmsg(MSG_GS, GS_OP_EMIT, 0)
  .endr
  end_geometry

; It emits one vertex more than the ring has room for.
geometry emits_first
  .rept 4
    s_sendmsg sendmsg(MSG_GS, GS_OP_EMIT, 0)
  .endr
  pass_vertex v1, 1, 3
  pass_vertex v3, 2, 3
  pass_vertex v0, 0, 3
  end_geometry

; Stream 1 gets the primitive's number twice, beside 1.0 and then beside 2.0.
geometry two_streams
  pass_vertex v0, 0, 3
  s_sendmsg sendmsg(MSG_GS, GS_OP_EMIT, 0)
  v_mov_b32 v8, 1.0
  v_mov_b32 v9, 2.0
  buffer_store_dword v2, off, s[8:11], s12 glc slc
  buffer_store_dword v8, off, s[8:11], s12 offset:12 glc slc
  s_sendmsg sendmsg(MSG_GS, GS_OP_EMIT, 1)
  buffer_store_dword v2, off, s[8:11], s12 offset:4 glc slc
  buffer_store_dword v9, off, s[8:11], s12 offset:16 glc slc
  s_sendmsg sendmsg(MSG_GS, GS_OP_EMIT, 1)
  end_geometry

geometry reads_its_output
  buffer_load_dword v8, off, s[4:7], s12
  s_waitcnt vmcnt(0)
  buffer_store_dword v8, off, s[4:7], s12 offset:4
  s_sendmsg sendmsg(MSG_GS, GS_OP_EMIT, 0)
  end_geometry

; The ring has room for three vertices.
.macro copy name
  program \name
  v_lshlrev_b32 v10, 2, v0
  .irp dword, 0, 1, 2, 3, 4, 5, 6, 7
    buffer_load_dword v\dword, v10, s[0:3], 0 offen offset:64 * 3 * \dword glc slc
  .endr
  s_waitcnt vmcnt(0)
  exp pos0 v0, v1, v2, v3 done
.endm

copy copy
  exp param0 v4, v5, v6, v7
  s_endpgm

copy copy_that_computes
  v_mov_b32 v8, 0.5
  v_add_f32 v9, v4, v5
  exp param0 v5, v4, v8, v9
  s_endpgm

copy copy_of_user_data
  v_mov_b32 v4, s0
  exp param0 v4, v5, v6, v7
  s_endpgm

; ---- Tessellation of triangles on chip. s[0:3] is the V# of the nine constants, s[4:7] that of the factors, and s8 the
; value of every factor.

.macro store_factors
  v_and_b32 v1, 0xff, v1
  v_lshlrev_b32 v1, 4, v1
  .irp register, v4, v5, v6, v7
    v_mov_b32 \register, s8
  .endr
  buffer_store_dwordx4 v[4:7], v1, s[4:7], s9 offen glc
  s_endpgm
.endm

program passing_hull
  store_factors

; It doubles the red of its control point where it lies.
program hull_in_place
  s_buffer_load_dword s10, s[0:3], 0
  s_mov_b32 m0, -1
  v_bfe_u32 v2, v1, 8, 5
  v_and_b32 v3, 0xff, v1
  v_mad_u32_u24 v3, v3, 3, v2
  s_waitcnt lgkmcnt(0)
  v_mul_u32_u24 v3, s10, v3
  ds_read_b32 v4, v3 offset:16
  s_waitcnt lgkmcnt(0)
  v_add_f32 v4, v4, v4
  ds_write_b32 v3, v4 offset:16
  store_factors

; Interpolates the points that lie s11 bytes apart from s13 on. Alpha is the square of u.
.macro interpolate
  s_mov_b32 m0, -1
  v_mul_u32_u24 v2, 3, v2
  v_mul_u32_u24 v2, s11, v2
  v_add_i32 v2, vcc, s13, v2
  v_sub_f32 v3, 1.0, v0
  v_sub_f32 v3, v3, v1
  .irp register, v4, v5, v6, v7, v8, v9, v10
    v_mov_b32 \register, 0
  .endr
  .irp weight, v0, v1, v3
    ds_read_b128 v[12:15], v2
    ds_read_b128 v[16:19], v2 offset:16
    v_add_i32 v2, vcc, s11, v2
    s_waitcnt lgkmcnt(0)
    v_mac_f32 v4, \weight, v12
    v_mac_f32 v5, \weight, v13
    v_mac_f32 v6, \weight, v14
    v_mac_f32 v7, \weight, v15
    v_mac_f32 v8, \weight, v16
    v_mac_f32 v9, \weight, v17
    v_mac_f32 v10, \weight, v18
  .endr
  v_mul_f32 v11, v0, v0
  exp pos0 v4, v5, v6, v7 done
  exp param0 v8, v9, v10, v11
  s_endpgm
.endm

program domain
  s_buffer_load_dwordx4 s[16:19], s[0:3], 0
  s_waitcnt lgkmcnt(0)
  s_mov_b32 s11, s17
  s_mov_b32 s13, s19
  interpolate

program domain_of_fixed_layout
  s_mov_b32 s11, 32
  s_mov_b32 s13, 0
  interpolate

; ---- Pixels. s[0:7] is a T#, s[8:11] an S#, and s12 the primitive mask.

.macro attribute number, x, y, z, w
  v_interp_p1_f32 \x, v0, attr\number\().x
  v_interp_p2_f32 \x, v1, attr\number\().x
  v_interp_p1_f32 \y, v0, attr\number\().y
  v_interp_p2_f32 \y, v1, attr\number\().y
  v_interp_p1_f32 \z, v0, attr\number\().z
  v_interp_p2_f32 \z, v1, attr\number\().z
  v_interp_p1_f32 \w, v0, attr\number\().w
  v_interp_p2_f32 \w, v1, attr\number\().w
.endm

; v[4:7] is attribute 0, v2 the depth and v3 the ancillary word.
.macro pixel name
  program \name
  s_mov_b32 m0, s12
  attribute 0, v4, v5, v6, v7
.endm

.macro end_pixel
  exp mrt0 v4, v5, v6, v7 done vm
  s_endpgm
.endm

pixel shade
  end_pixel

pixel two_colors
  attribute 1, v8, v9, v10, v11
  exp mrt1 v8, v9, v10, v11
  end_pixel

pixel second_attribute
  attribute 1, v4, v5, v6, v7
  end_pixel

pixel depth
  v_mov_b32 v6, v2
  end_pixel

pixel layer
  v_bfe_u32 v6, v3, 16, 11
  v_cvt_f32_u32 v6, v6
  end_pixel

program vertices
  s_mov_b32 m0, s12
  v_interp_mov_f32 v4, p0, attr0.x
  v_interp_mov_f32 v5, p10, attr0.x
  v_interp_mov_f32 v6, p20, attr0.x
  v_mov_b32 v7, 1.0
  end_pixel

pixel sample
  image_sample_lz v[4:7], v[4:5], s[0:7], s[8:11] dmask:15
  s_waitcnt vmcnt(0)
  end_pixel

; Blue is (x * y + 1) / (x + 2), and alpha tells whether x is less than y.
pixel doubles
  v_cvt_f64_f32 v[8:9], v4
  v_cvt_f64_f32 v[10:11], v5
  v_cmp_lt_f64 vcc, v[8:9], v[10:11]
  v_cndmask_b32 v7, 0, 1.0, vcc
  v_fma_f64 v[10:11], v[8:9], v[10:11], 1.0
  v_add_f64 v[8:9], v[8:9], 2.0
  v_rcp_f64 v[8:9], v[8:9]
  v_mul_f64 v[8:9], v[8:9], v[10:11]
  v_cvt_f32_f64 v6, v[8:9]
  end_pixel

; ---- Compute. Each workgroup mirrors 64 pixels of 16 bytes in the buffer s[0:3], through all 64 KiB of the LDS. Blue
; becomes the number of lanes that have come to one counter.

program mirror
  s_mov_b32 m0, -1
  s_lshl_b32 s4, s4, 10
  v_lshlrev_b32 v1, 4, v0
  buffer_load_dwordx4 v[4:7], v1, s[0:3], s4 offen
  v_lshlrev_b32 v2, 10, v0
  v_mov_b32 v8, 0
  v_mov_b32 v9, 1
  s_waitcnt vmcnt(0)
  ds_write_b128 v2, v[4:7] offset:1008
  ds_write_b32 v2, v8
  s_waitcnt lgkmcnt(0)
  s_barrier
  ds_add_u32 v8, v9
  s_waitcnt lgkmcnt(0)
  s_barrier
  v_xor_b32 v2, 0xfc00, v2
  ds_read_b128 v[4:7], v2 offset:1008
  ds_read_b32 v8, v8
  s_waitcnt lgkmcnt(0)
  v_cvt_f32_u32 v6, v8
  buffer_store_dwordx4 v[4:7], v1, s[0:3], s4 offen
  s_endpgm
