// dxc -T cs_6_6 -E stored_handles -Qstrip_reflect -Fo stored_handles.dxil

RWByteAddressBuffer results : register(u0);

[numthreads(2, 1, 1)]
void stored_handles(uint thread : SV_DispatchThreadID)
{
    ByteAddressBuffer buffers[3];
    [loop] for (uint i = 0; i < 3; i++)
        buffers[i] = ResourceDescriptorHeap[3 - i];
    results.Store(4 * thread, buffers[2 * thread].Load(0));
}
