//! The memory that this machine and its cgroups allow, and what a process has used.

use std::fs;
use std::path::Path;

pub fn memory_allowed() -> u64 {
    let info = rustix::system::sysinfo();
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limit = cgroup_limit(&groups, Path::new("/sys/fs/cgroup"));
    limit.unwrap_or(u64::MAX).min(info.totalram * u64::from(info.mem_unit))
}

/// The lowest limit of any group that holds this process, in either version of cgroups.
fn cgroup_limit(groups: &str, mounts: &Path) -> Option<u64> {
    let limit = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let (mount, files) = match controllers {
            "" => (mounts.to_owned(), &["memory.max", "memory.high"][..]),
            "memory" => (mounts.join("memory"), &["memory.limit_in_bytes"][..]),
            _ => return None,
        };
        let folders = Path::new(group).ancestors().map(|group| mount.join(group));
        folders
            .flat_map(|folder| files.iter().map(move |file| folder.join(file)))
            .filter_map(|file| fs::read_to_string(file).ok()?.trim().parse().ok())
            .min()
    };
    groups.lines().filter_map(limit).min()
}

/// In bytes, and 0 for a process that has gone.
pub fn resident_memory(process: u32) -> u64 {
    let statm = fs::read_to_string(format!("/proc/{process}/statm")).unwrap_or_default();
    let pages = statm.split(' ').nth(1).and_then(|pages| pages.parse::<u64>().ok());
    pages.unwrap_or(0) * rustix::param::page_size() as u64
}

/// User and system time together, and 0 for a process that has gone.
pub fn cpu_seconds(process: u32) -> f64 {
    let mut clock = 0;
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: each call only fills in the value that it is given.
    unsafe {
        if libc::clock_getcpuclockid(process as i32, &raw mut clock) == 0 {
            libc::clock_gettime(clock, &raw mut time);
        }
    }
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_above_the_process_holds() {
        let mounts = tempfile::tempdir().unwrap();
        for (file, limit) in [
            ("user/job/memory.max", "max\n"),
            ("user/memory.max", "3000\n"),
            ("memory/memory.limit_in_bytes", "2000\n"),
        ] {
            let file = mounts.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, limit).unwrap();
        }
        let limit = |groups| cgroup_limit(groups, mounts.path());
        assert_eq!(limit("0::/user/job\n"), Some(3000));
        // A container sees its own group at the top, under the host's name for it.
        assert_eq!(limit("5:cpu:/\n4:memory:/docker/abc\n0::/\n"), Some(2000));
        assert_eq!(limit("0::/\n"), None);
    }
}
