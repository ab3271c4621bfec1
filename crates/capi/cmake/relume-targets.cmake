# Defines relume::shared and relume::static from files that cargo built. Further arguments go to add_library.
function(relume_import header_folder shared_file static_file system_libraries)
  get_filename_component(library_folder "${static_file}" DIRECTORY)
  add_library(relume::shared SHARED IMPORTED ${ARGN})
  set_target_properties(relume::shared PROPERTIES
    IMPORTED_LOCATION "${shared_file}"
    IMPORTED_IMPLIB "${library_folder}/relume.dll.lib"
    IMPORTED_NO_SONAME TRUE
    INTERFACE_INCLUDE_DIRECTORIES "${header_folder}")
  add_library(relume::static STATIC IMPORTED ${ARGN})
  set_target_properties(relume::static PROPERTIES
    IMPORTED_LOCATION "${static_file}"
    INTERFACE_INCLUDE_DIRECTORIES "${header_folder}"
    INTERFACE_LINK_LIBRARIES "${system_libraries}")
endfunction()
