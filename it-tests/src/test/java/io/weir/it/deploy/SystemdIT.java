package io.weir.it.deploy;

import static org.assertj.core.api.Assertions.assertThat;

import io.weir.testing.Child;
import io.weir.testing.Project;
import io.weir.testing.Tool;
import io.weir.testing.Weir;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Has systemd read the unit. {@link LaunchFilesIT} runs its commands. */
class SystemdIT {
  @TempDir Path folder;

  @Test
  void unitIsValid() throws Exception {
    assertThat(complaintsAbout(unit())).isEmpty();
  }

  /** It exits with 0 for a line that it ignores, so only its silence tells. */
  @Test
  void systemdWouldNoticeAMisspeltKey() throws Exception {
    assertThat(complaintsAbout(unit().replace("MemoryMax=", "MemoryMx="))).contains("MemoryMx");
  }

  private static String unit() throws Exception {
    return Files.readString(Project.file("deploy/systemd/weir.service"));
  }

  private String complaintsAbout(String unit) throws Exception {
    Path home = Files.createSymbolicLink(folder.resolve("weir"), Weir.home());
    Path file =
        Files.writeString(folder.resolve("weir.service"), unit.replace("/opt/weir/", home + "/"));
    String program = Tool.SYSTEMD_ANALYZE.require().toString();
    ProcessBuilder command = Child.command(program, "verify", file.toString());
    // The machine's own units stay out, with whatever is wrong with them.
    Files.writeString(folder.resolve("sysinit.target"), "[Unit]\nDefaultDependencies=no\n");
    command.environment().put("SYSTEMD_UNIT_PATH", folder.toString());

    try (Child verify = Child.start(command)) {
      assertThat(verify.awaitExit()).as("%s", verify).isZero();
      return verify.toString();
    }
  }
}
