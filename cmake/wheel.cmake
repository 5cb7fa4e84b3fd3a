# What the wheel holds beside the Python sources. It can hold no link, so names have no version.
set_property(TARGET twite PROPERTY VERSION)
set_property(TARGET twite PROPERTY SOVERSION)
set_property(TARGET twite PROPERTY SUFFIX .so)
install(TARGETS twite twite_delegate LIBRARY DESTINATION twite)
