"""What neither the registry nor a rule can tell: OpenTK's spellings, and the irregular parameters."""

# The Python class of each handle, and the code for a NULL one.
HANDLES = {
    "cl_platform_id": ("CLPlatform", "CL_INVALID_PLATFORM"),
    "cl_device_id": ("CLDevice", "CL_INVALID_DEVICE"),
    "cl_context": ("CLContext", "CL_INVALID_CONTEXT"),
    "cl_command_queue": ("CLCommandQueue", "CL_INVALID_COMMAND_QUEUE"),
    "cl_mem": ("CLMemoryObject", "CL_INVALID_MEM_OBJECT"),
    "cl_program": ("CLProgram", "CL_INVALID_PROGRAM"),
    "cl_kernel": ("CLKernel", "CL_INVALID_KERNEL"),
    "cl_event": ("CLEvent", "CL_INVALID_EVENT"),
    "cl_sampler": ("CLSampler", "CL_INVALID_SAMPLER"),
    "cl_accelerator_intel": ("CLAcceleratorIntel", "CL_INVALID_ACCELERATOR_INTEL"),
    "cl_semaphore_khr": ("CLSemaphoreKhr", "CL_INVALID_SEMAPHORE_KHR"),
    "cl_command_buffer_khr": ("CLCommandBufferKhr", "CL_INVALID_COMMAND_BUFFER_KHR"),
    "cl_mutable_command_khr": ("CLMutableCommandKhr", "CL_INVALID_MUTABLE_COMMAND_KHR"),
}

# The kinds of cl_mem, each with a pattern for the commands that create it.
MEMORY_KINDS = {"CLBuffer": "Buffer", "CLImage": "Image|Texture|Surface|Renderbuffer", "CLPipe": "Pipe"}

STRUCT_NAMES = {"cl_image_format": "ImageFormat", "cl_image_desc": "ImageDescription"}

METHOD_ALIASES = {
    "GetPlatformIds": "GetPlatformIDs",
    "GetDeviceIds": "GetDeviceIDs",
    "RetainMemoryObject": "RetainMemObject",
    "ReleaseMemoryObject": "ReleaseMemObject",
    "SetMemoryObjectDestructorCallback": "SetMemObjectDestructorCallback",
    "EnqueueUnmapMemoryObject": "EnqueueUnmapMemObject",
    "EnqueueMigrateMemoryObjects": "EnqueueMigrateMemObjects",
    "EnqueueSvmMap": "EnqueueSVMMap",
    "EnqueueSvmMemoryCopy": "EnqueueSVMMemcpy",
    "EnqueueSvmMemoryFill": "EnqueueSVMMemFill",
    "EnqueueSvmMigrateMemory": "EnqueueSVMMigrateMem",
}

# Enums whose name is not their C type's in CamelCase. The first two have no C type.
ENUM_NAMES = {
    "result_code": "CLResultCode",
    "execution_status": "CommandExecutionStatus",
    "cl_command_queue_properties": "CommandQueueProperty",
    "cl_mem_flags": "MemoryFlags",
    "cl_mem_info": "MemoryObjectInfo",
    "cl_mem_migration_flags": "MemoryMigrationFlags",
    "cl_mem_object_type": "MemoryObjectType",
    "cl_mem_properties": "MemoryProperties",
    "cl_svm_mem_flags": "SvmMemoryFlags",
}

# The words that members drop, where they are not the words of the type's name.
ENUM_PREFIXES = {
    "result_code": "",
    "execution_status": "",
    "cl_addressing_mode": "ADDRESS",
    "cl_kernel_work_group_info": "KERNEL",
    "cl_kernel_sub_group_info": "KERNEL",
    "cl_mem_migration_flags": "MIGRATE_MEM_OBJECT",
    "cl_mem_migration_flags_ext": "MIGRATE_MEM_OBJECT",
    "cl_svm_mem_flags": "MEM",
}

# Labels of the registry that do not name the type of their constants, as patterns.
GROUP_TYPES = {
    r"^Error ?[Cc]odes|^Error type": "result_code",
    r"^command execution status": "execution_status",
    r"^Command type for|CL_EVENT_COMMAND_TYPE": "cl_command_type",
    r"^cl_media_adapter_type_khr": "cl_dx9_media_adapter_type_khr",
    r"^cl_media_adapter_set_khr": "cl_dx9_media_adapter_set_khr",
    r"^cl_mem_alloc_info_intel": "cl_mem_info_intel",
}

# Constants that serve a second type.
EXTRA_MEMBERS = {
    "cl_queue_properties": ["CL_QUEUE_PROPERTIES", "CL_QUEUE_SIZE"],
    "cl_sampler_properties": ["CL_SAMPLER_NORMALIZED_COORDS", "CL_SAMPLER_ADDRESSING_MODE", "CL_SAMPLER_FILTER_MODE"],
}

# Types of Direct3D and VA-API. None is one that OpenCL only passes a pointer to.
FOREIGN_TYPES = {
    "UINT": "c_uint",
    "HANDLE": "c_void_p",
    "D3DFORMAT": "c_uint",
    "DXGI_FORMAT": "c_uint",
    "VAImageFormat": "c_uint * 12",
    **dict.fromkeys(["ID3D10Buffer", "ID3D10Texture2D", "ID3D10Texture3D", "IDirect3DSurface9"]),
    **dict.fromkeys(["ID3D11Buffer", "ID3D11Texture2D", "ID3D11Texture3D", "VASurfaceID"]),
}

# Parameters that may be NULL, as patterns for "command.parameter".
NULLABLE = [
    r".*\.(properties|sampler_properties|reimport_props|options|host_ptr|input_value|pfn_free_func|\w+_wait_list)",
    r".*\.(global_work_offset|local_work_size|sema_payload_list|sizes|array_region|mip_region|private_info)",
    r"cl(CreateContext\w*|BuildProgram|CompileProgram|LinkProgram)\.pfn_notify",
    r"cl(Build|Compile|Link)Program\.(device_list|input_headers|header_include_names)",
    r"cl(GetKernel\w+GroupInfo\w*|SharedMemAllocINTEL|GetSVMPointerInfoKHR)\.(in_)?device",
    r"clGetSemaphoreHandleForTypeKHR\.device",
    r"clCommand\w+\.command_queue",
    r"clEnqueueCommandBufferKHR\.queues",
    r"clRemapCommandBufferKHR\.handles",
    r"clEnqueueNativeKernel\.(args|mem_list|args_mem_loc)",
    r"clGetImageRequirementsInfoEXT\.image_(format|desc)",
]

# Roles that the rules would miss or mistake: a pattern for "command.parameter", the role, and the parameter that it
# refers to. See roles.py for what each means.
ROLES = [
    (r"clCreateProgramWithSource\.strings", "sources", ""),
    (r"clCreateProgramWithSource\.lengths", "lengths", "strings"),
    (r"clCreateProgramWithBinary\.lengths", "lengths", "binaries"),
    (r"clCreateProgramWithBinary\.binaries", "binaries", "device_list"),
    (r"clCreateProgramWithBinary\.binary_status", "statuses", "device_list"),
    (r"clCreateSubBuffer\.buffer_create_info", "region", ""),
    (r"clCreateBuffer\w*\.size", "buffer_size", "host_ptr"),
    (r"clCreateBuffer\w*\.host_ptr", "buffer_data", "size"),
    (r"clCreateImage\w*\.host_ptr", "data", ""),
    (r"clEnqueue(Read|Write)(BufferRect|Image)\.ptr", "data", ""),
    (r".*\.fill_color", "data", ""),
    (r"clEnqueue(Read|Write)(Buffer|HostPipeINTEL)\.ptr", "data", "size"),
    (r".*\.pattern", "data", "pattern_size"),
    (r".*\.il", "data", "length"),
    (r".*\.descriptor", "data", "descriptor_size"),
    (r".*\.private_info", "data", "cb"),
    (r"clSetKernelArg\.arg_value", "value", "arg_size"),
    (r".*\.spec_value", "value", "spec_size"),
    (r".*\.input_value", "words", "input_value_size"),
    (r"clSetKernelExecInfo\w*\.param_value", "words", "param_value_size"),
    (r"clEnqueue(SVM)?Memcpy\w*\.(dst|src)_ptr", "copied", "size"),
    (r"clEnqueue(SVM)?Memcpy\w*\.size", "copy_size", ""),
    (r"clEnqueueNativeKernel\.args", "native_block", "cb_args"),
    (r"clEnqueueNativeKernel\.args_mem_loc", "native_offsets", "mem_list"),
    (r"clEnqueueGenerateMipmapIMG\.\w+_region", "pair", ""),
    (r".*\.work_dim", "count", "global_work_size"),
    (r".*\.global_work_size", "array", ""),
    (r".*\.(global_work_offset|local_work_size)", "array", "global_work_size"),
    (r".*\.suggested_local_work_size", "out_array", "global_work_size"),
    (r"clRemapCommandBufferKHR\.handles_ret", "out_array", "handles"),
    (r"clCancelCommandsIMG\.event_list", "array", ""),
    (r"clCancelCommandsIMG\.num_events_in_list", "count", "event_list"),
    (r"clGetDeviceIDsFromDX9MediaAdapterKHR\.media_adapters", "array", "media_adapter_type"),
    (r"clReImportSemaphoreSyncFdKHR\.reimport_props", "properties", ""),
    (r"clCreateSemaphoreWithPropertiesKHR\.sema_props", "properties", ""),
    (r"clGetSemaphoreHandleForTypeKHR\.handle_(size|ptr|size_ret)", "reply", ""),
    (r"clInitLayer\w*\.num_entries", "integer", ""),
    (r"clInitLayer\w*\.\w+_ret|clGetGLObjectInfo\.gl_\w+", "out", ""),
    (r".*\.(old_properties|suggested_svm_type_index)", "out", ""),
]

# Parameters declared as plain integers that take an enum.
PARAMETER_ENUMS = {"execution_status": "execution_status", "command_exec_callback_type": "execution_status"}
