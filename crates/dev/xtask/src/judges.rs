//! Finds or installs the outside programs that judge the tests.
//!
//! The tests are calibrated on the versions below, and older ones do not know all of today's SPIR-V. So where
//! micromamba is at hand they go into the build folder. Without it, programs on the path serve.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::install::{self, is_on_path, prepended};

const PACKAGES: [&str; 7] = [
    "spirv-tools=2026.4",
    "glslang=16.6",
    "mesa-lavapipe=26.2",
    "mesa-llvmpipe=26.2",
    "libegl",
    "libvulkan-loader",
    "vulkan-validation-layers",
];
/// The test of the C API needs these too. Each comes from the package of its name, and any version will do.
const BUILD_TOOLS: [&str; 3] = ["cmake", "pkg-config", "valgrind"];
const PROGRAMS: [&str; 5] = ["spirv-val", "spirv-as", "spirv-dis", "spirv-opt", "glslang"];
/// What builds and judges the JIT's guests: Debian's name of the program, conda-forge's, and its package there.
const GUEST_TOOLS: &[[&str; 3]] = if cfg!(all(target_os = "linux", target_arch = "x86_64")) {
    &[
        ["qemu-aarch64", "qemu-execve-aarch64", "qemu-execve-aarch64"],
        ["aarch64-linux-gnu-gcc", "aarch64-conda-linux-gnu-gcc", "gcc_impl_linux-aarch64"],
    ]
} else {
    &[]
};
/// The same for 32-bit guests, which conda-forge has no tools for: the programs, and Debian's packages.
const AARCH32_TOOLS: [&str; 2] = ["qemu-arm", "arm-linux-gnueabihf-gcc"];
const AARCH32_PACKAGES: [&str; 3] = ["qemu-user", "gcc-arm-linux-gnueabihf", "libc6-dev-armhf-cross"];
const DRIVER_FOLDER: &str = "share/vulkan/icd.d";

/// The environment variables under which the judges are found.
pub fn provide() -> Result<Vec<(&'static str, OsString)>> {
    if !GUEST_TOOLS.is_empty() && !AARCH32_TOOLS.into_iter().all(is_on_path) {
        install::from_debian(&AARCH32_PACKAGES)?;
    }
    let prefix = crate::build_folder()?.join("judges");
    let is_missing = |tool: &&str| !is_on_path(tool) && !prefix.join("bin").join(tool).is_file();
    let guest_packages = GUEST_TOOLS.iter().filter(|tool| tool[..2].iter().all(is_missing)).map(|tool| tool[2]);
    let missing_tools: Vec<&str> = BUILD_TOOLS.into_iter().filter(is_missing).chain(guest_packages).collect();
    let stamp = prefix.join("relume-packages.txt");
    let has_judges = std::fs::read_to_string(&stamp).is_ok_and(|packages| packages == PACKAGES.join("\n"));
    if !has_judges || !missing_tools.is_empty() {
        if !is_on_path("micromamba") {
            return use_system();
        }
        install::from_conda(
            &prefix,
            if has_judges { "install" } else { "create" },
            &[&PACKAGES[..], &missing_tools].concat(),
        )?;
        std::fs::write(stamp, PACKAGES.join("\n"))?;
    }
    let Some(driver) = lavapipe_in(&prefix) else { bail!("{} has no lavapipe", prefix.display()) };
    Ok(vec![
        ("PATH", prepended("PATH", prefix.join("bin"))?),
        ("LD_LIBRARY_PATH", prepended("LD_LIBRARY_PATH", library_folder(&prefix)?)?),
        ("VK_DRIVER_FILES", driver.clone().into()),
        ("VK_ICD_FILENAMES", driver.into()),
        ("VK_ADD_LAYER_PATH", prefix.join("share/vulkan/explicit_layer.d").into()),
        ("RELUME_EGL", prefix.join("lib/libEGL.so.1").into()),
        ("__EGL_VENDOR_LIBRARY_DIRS", prefix.join("share/glvnd/egl_vendor.d").into()),
        ("LIBGL_ALWAYS_SOFTWARE", "1".into()),
    ])
}

fn use_system() -> Result<Vec<(&'static str, OsString)>> {
    let driver = ["/usr", "/usr/local"].iter().find_map(|prefix| lavapipe_in(Path::new(prefix)));
    let mut missing: Vec<&str> =
        PROGRAMS.into_iter().chain(BUILD_TOOLS).filter(|program| !is_on_path(program)).collect();
    missing
        .extend(GUEST_TOOLS.iter().filter(|tool| !tool[..2].iter().any(|name| is_on_path(name))).map(|tool| tool[0]));
    let has_chosen_driver = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"].iter().any(|name| env::var_os(name).is_some());
    if driver.is_none() && !has_chosen_driver {
        missing.push("lavapipe");
    }
    if !missing.is_empty() {
        bail!(
            "the tests need {}.\nEither put micromamba on the path, and this command installs them into the build folder,\n\
             or install them yourself: from conda-forge, {};\nor on Debian or Ubuntu, spirv-tools glslang-tools mesa-vulkan-drivers libvulkan1 vulkan-validationlayers \
             libegl1 libegl-mesa0 cmake pkg-config valgrind qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross.",
            missing.join(", "),
            PACKAGES
                .into_iter()
                .chain(BUILD_TOOLS)
                .chain(GUEST_TOOLS.iter().map(|tool| tool[2]))
                .collect::<Vec<_>>()
                .join(" "),
        );
    }
    match driver {
        Some(driver) if !has_chosen_driver => Ok(vec![("VK_ICD_FILENAMES", driver.into())]),
        _ => Ok(Vec::new()),
    }
}

fn lavapipe_in(prefix: &Path) -> Option<PathBuf> {
    let names = [format!("lvp_icd.{}.json", env::consts::ARCH), "lvp_icd.json".to_owned()];
    names.iter().map(|name| prefix.join(DRIVER_FOLDER).join(name)).find(|manifest| manifest.is_file())
}

/// A folder with only what is loaded by name, so that the prefix's other libraries do not reach the compiler.
fn library_folder(prefix: &Path) -> Result<PathBuf> {
    let folder = prefix.join("lib/by-name");
    std::fs::create_dir_all(&folder)?;
    #[cfg(unix)]
    for library in
        ["libvulkan.so.1", "libVkLayer_khronos_validation.so"].iter().filter(|library| !folder.join(library).exists())
    {
        std::os::unix::fs::symlink(prefix.join("lib").join(library), folder.join(library))?;
    }
    Ok(folder)
}
