/** Windows has no process groups. There, Node's children end with it anyway. */
export const HAS_GROUPS = process.platform !== 'win32';

/** Kills what is left of the process group that `pid` leads, stopped processes included. */
export function killGroup(pid) {
  try {
    if (HAS_GROUPS) process.kill(-pid, 'SIGKILL');
  } catch (error) {
    // The group is empty. macOS says EPERM while its last members are being collected.
    if (error.code !== 'ESRCH' && error.code !== 'EPERM') throw error;
  }
}
