# What the wheel holds beside the Python sources. It can hold no link, so names have no version.
set_property(TARGET twite PROPERTY VERSION)
set_property(TARGET twite PROPERTY SOVERSION)
install(TARGETS twite twite_delegate
  LIBRARY DESTINATION twite RUNTIME DESTINATION twite
  ARCHIVE DESTINATION unused COMPONENT import_libraries EXCLUDE_FROM_ALL)
