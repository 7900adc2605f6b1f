package io.weir.it.deploy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.weir.testing.Child;
import io.weir.testing.Project;
import io.weir.testing.Tool;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** A Podman whose whole state is in one folder. It has no network, and pulls from no registry. */
final class Podman {
  /** BusyBox and glibc 2.28, with no Java. */
  static final String BASE = "localhost/base";

  private static final String ENGINE =
      """
      [containers]
      default_ulimits = []
      log_driver = "k8s-file"
      netns = "none"
      [engine]
      cgroup_manager = "cgroupfs"
      events_logger = "none"
      helper_binaries_dir = ["%2$s/programs/lib/podman"]
      lock_type = "file"
      pull_policy = "never"
      runtime = "%2$s/usr/sbin/runc"
      tmp_dir = "%1$s/tmp"
      [network]
      network_config_dir = "%1$s/networks"
      """;
  private static final String STORAGE =
      """
      [storage]
      driver = "vfs"
      graphroot = "%1$s/images"
      runroot = "%1$s/run"
      """;
  // It takes images from files and from its own store, and refuses those of any registry.
  private static final String POLICY =
      """
      {"default": [{"type": "insecureAcceptAnything"}],
       "transports": {"docker": {"": [{"type": "reject"}]}}}
      """;

  private final Path program = Tool.PODMAN.require();
  private final Path home;

  /** Imports the base, or skips the calling test where this user may run no container. */
  Podman(Path home) throws IOException, InterruptedException {
    this.home = home;
    Path tools = Project.file(".tools/podman").toRealPath();
    Path policy = Files.createDirectories(home.resolve(".config/containers"));
    Files.writeString(policy.resolve("policy.json"), POLICY);
    Files.writeString(home.resolve("containers.conf"), ENGINE.formatted(home, tools));
    Files.writeString(home.resolve("storage.conf"), STORAGE.formatted(home));
    String base = tools.resolve("base.tar").toString();
    for (ProcessBuilder trial :
        List.of(command("import", base, BASE), command("run", "--rm", "-u2000", BASE, "true"))) {
      try (Child podman = Child.start(trial)) {
        boolean ran = podman.awaitExit() == 0;
        boolean isRoot = System.getProperty("user.name").equals("root");
        assumeTrue(ran || isRoot, () -> "This user may run no container: " + podman);
        assertThat(ran).as("%s", podman).isTrue();
      }
    }
  }

  ProcessBuilder command(String... arguments) {
    ProcessBuilder command = Child.command(program.toString());
    command.command().addAll(List.of(arguments));
    command.environment().put("HOME", home.toString());
    command.environment().put("CONTAINERS_CONF", home + "/containers.conf");
    command.environment().put("CONTAINERS_STORAGE_CONF", home + "/storage.conf");
    command.environment().put("PODMAN_IGNORE_CGROUPSV1_WARNING", "1");
    return command;
  }

  /** Runs a command that must succeed, and returns its standard output. */
  String run(String... arguments) throws IOException, InterruptedException {
    try (Child podman = Child.start(command(arguments))) {
      assertThat(podman.awaitExit()).as("%s: %s", List.of(arguments), podman).isZero();
      return podman.out();
    }
  }

  /** Removes what it made, which may belong to other users. A container outlives its client. */
  void empty() throws IOException, InterruptedException {
    run("rm", "--all", "--force", "--depend", "--time=0");
    run("system", "prune", "--all", "--force", "--volumes");
  }
}
