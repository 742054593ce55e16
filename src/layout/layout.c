/* The table of layouts, in the order in which they are tried. A new one also needs a value of MhLayout. */
#include "myhaul/layout/layout.h"

const MhLayoutOps *
mh_layout(MhLayout layout)
{
    static const MhLayoutOps *const layouts[MH_LAYOUTS] = {
        [MH_LAYOUT_NATIVE] = &mh_native_layout,
        [MH_LAYOUT_MYDUMPER] = &mh_mydumper_layout,
    };
    return layouts[layout];
}
