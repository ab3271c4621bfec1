//! An OpenGL context that is current on the thread that made it.

use std::sync::LazyLock;

use khronos_egl as egl;

/// `EGL_PLATFORM_SURFACELESS_MESA`
const SURFACELESS: egl::Enum = 0x31dd;

/// `cargo xtask test` names the library that it installed. Otherwise the system's serves.
static EGL: LazyLock<egl::DynamicInstance<egl::EGL1_5>> = LazyLock::new(|| {
    let library = std::env::var_os("RELUME_EGL").unwrap_or_else(|| "libEGL.so.1".into());
    // SAFETY: the library is an implementation of EGL.
    let instance = unsafe { egl::DynamicInstance::<egl::EGL1_5>::load_required_from_filename(library) };
    instance.expect("cannot load EGL: run the tests with `cargo xtask test`")
});

pub struct Context {
    pub(super) gl: glow::Context,
    display: egl::Display,
    handle: egl::Context,
}

impl Context {
    /// An OpenGL 4.6 context. Mesa's takes GLSL ES too, by `GL_ARB_ES3_2_compatibility`.
    pub fn open() -> Self {
        let attributes = [egl::CONTEXT_MAJOR_VERSION, 4, egl::CONTEXT_MINOR_VERSION, 6, egl::NONE];
        // SAFETY: this platform takes no native display, Mesa takes no configuration, and the functions that are
        // loaded belong to the context that has just been made current.
        unsafe {
            let display = EGL.get_platform_display(SURFACELESS, egl::DEFAULT_DISPLAY, &[egl::ATTRIB_NONE]).unwrap();
            EGL.initialize(display).expect("EGL has no driver: run the tests with `cargo xtask test`");
            EGL.bind_api(egl::OPENGL_API).unwrap();
            let handle = EGL.create_context(display, egl::Config::from_ptr(std::ptr::null_mut()), None, &attributes);
            let handle = handle.expect("Mesa is too old: run the tests with `cargo xtask test`");
            EGL.make_current(display, None, None, Some(handle)).unwrap();
            let gl = glow::Context::from_loader_function(|name| {
                EGL.get_proc_address(name).map_or(std::ptr::null(), |function| function as *const _)
            });
            Self { gl, display, handle }
        }
    }
}

/// The objects of all runs go with the context.
impl Drop for Context {
    fn drop(&mut self) {
        EGL.make_current(self.display, None, None, None).unwrap();
        EGL.destroy_context(self.display, self.handle).unwrap();
    }
}

/// `glTexBuffer` for the bound texture, which glow lacks.
pub fn attach_texels(format: u32, buffer: glow::Buffer) {
    let address = EGL.get_proc_address("glTexBuffer").unwrap();
    // SAFETY: this is the signature of that function.
    let function: extern "system" fn(u32, u32, u32) = unsafe { std::mem::transmute(address) };
    function(glow::TEXTURE_BUFFER, format, buffer.0.get());
}

/// Lets depths run from 0 to 1, and takes flat varyings from the first vertex. glow has neither function.
pub fn rasterize_as_vulkan_does() {
    let clip_control = EGL.get_proc_address("glClipControl").unwrap();
    let provoking_vertex = EGL.get_proc_address("glProvokingVertex").unwrap();
    // SAFETY: these are the signatures of those functions.
    let clip_control: extern "system" fn(u32, u32) = unsafe { std::mem::transmute(clip_control) };
    let provoking_vertex: extern "system" fn(u32) = unsafe { std::mem::transmute(provoking_vertex) };
    clip_control(glow::LOWER_LEFT, glow::ZERO_TO_ONE);
    provoking_vertex(glow::FIRST_VERTEX_CONVENTION);
}
