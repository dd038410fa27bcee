// Another package's source, and the kernel that hands it plain pointers; custom.py fills it in.
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#define T $type

#line 1
$source

kernel void call_compute($parameters, int items) {
    if (get_global_id(0) < (size_t)items) compute($operands);
}
