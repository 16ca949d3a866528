/* restorecon does nothing unless the kernel has SELinux. With this preloaded, it labels files all the same. */
int is_selinux_enabled(void)
{
    return 1;
}
