/* A SPANK plugin that, like Pyxis, gives a task another root: the folder that JAIL names. */
#include <unistd.h>

const char plugin_name[] = "jail", plugin_type[] = "spank";
const unsigned int plugin_version = MAJOR << 16 | MINOR << 8;

int spank_getenv(void *spank, const char *name, char *value, int size);

int slurm_spank_task_init_privileged(void *spank, int count, char **arguments)
{
    char root[256];

    if (spank_getenv(spank, "JAIL", root, sizeof root))
        return 0;
    return chroot(root) || chdir("/") ? -1 : 0;
}
