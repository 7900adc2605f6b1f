package io.weir.it.vllm;

import static org.assertj.core.api.Assertions.assertThat;

import io.weir.testing.Child;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** How {@code examples/vllm} installs, with a stand-in for micromamba that downloads nothing. */
class VllmInstallationIT {
  private static final String WAIT = "echo waiting; until [ -e $FOLDER/go ]; do sleep 0.1; done";

  @TempDir private Path folder;

  @BeforeEach
  void requireAMachineThatCanInstall() throws Exception {
    micromamba("false");
    try (Child probe = start("--install")) {
      probe.awaitExit();
      VllmFleet.skipIfUnsupported(probe);
    }
  }

  @Test
  void twoRunsAtOnceInstallOnce() throws Exception {
    micromamba("echo x >>$FOLDER/installs; " + WAIT);

    try (Child first = start("--install")) {
      first.awaitOutput("waiting");
      try (Child second = start("--install")) {
        second.awaitOutput("Waiting for another run");
        Files.createFile(folder.resolve("go"));

        assertThat(first.awaitExit()).as("%s", first).isZero();
        assertThat(second.awaitExit()).as("%s", second).isZero();
      }
    }
    assertThat(folder.resolve("installs")).hasContent("x");
  }

  @Test
  void killedInstallationEndsItsStepAndTheNextRunStartsAfresh() throws Exception {
    micromamba("touch \"$prefix/half\"; " + WAIT);
    try (Child killed = start("--install")) {
      killed.awaitOutput("waiting");
      List<ProcessHandle> steps = killed.process().descendants().toList();
      killed.process().toHandle().destroyForcibly();
      Awaitility.await()
          .atMost(Duration.ofMinutes(1))
          .untilAsserted(() -> assertThat(steps).noneMatch(VllmFleet::isRunning));
    }
    assertThat(cachedFiles()).contains("half").doesNotContain("whole");

    micromamba("true");
    try (Child next = start("--install")) {
      assertThat(next.awaitExit()).as("%s", next).isZero();
    }
    assertThat(cachedFiles()).contains("whole").doesNotContain("half");
  }

  @Test
  void failedInstallationSaysWhyAndLeavesOnlyItsLock() throws Exception {
    micromamba("echo no network; false");

    try (Child run = start("--install")) {
      assertThat(run.awaitExit()).isEqualTo(1);
      assertThat(run.err()).contains("no network\nerror: cannot install Python and torch");
    }
    assertThat(cachedFiles()).singleElement().asString().endsWith(".lock");
  }

  @Test
  void missingMicromambaIsNamed() throws Exception {
    Files.delete(folder.resolve("path/micromamba"));
    try (Child links =
        Child.start(
            Child.command(
                "sh",
                "-c",
                "ln -s \"$(python3 -c 'import sys; print(sys.executable)')\" \"$0/python3\" &&"
                    + " ln -s \"$(command -v dirname)\" \"$0\"",
                folder.resolve("path").toString()))) {
      assertThat(links.awaitExit()).as("%s", links).isZero();
    }
    ProcessBuilder command = command();
    command.environment().put("PATH", folder.resolve("path").toString());

    try (Child run = Child.start(command)) {
      assertThat(run.awaitExit()).isEqualTo(VllmFleet.UNSUPPORTED);
      assertThat(run.err()).startsWith("error: micromamba is missing; install it");
    }
  }

  @Test
  void engineThatCannotStartShowsItsLog() throws Exception {
    micromamba("printf '#!/bin/sh\\necho out of memory\\nexit 1' >\"$prefix/bin/vllm\"");

    try (Child run = start()) {
      assertThat(run.awaitExit()).isEqualTo(1);
      assertThat(run.err()).contains("out of memory").endsWith("error: prefill did not start\n");
    }
  }

  /** Writes a micromamba that runs these commands, and makes a Python that always succeeds. */
  private void micromamba(String commands) throws IOException {
    Path script = Files.createDirectories(folder.resolve("path")).resolve("micromamba");
    Files.writeString(
        script,
        """
        #!/bin/sh -e
        for word; do case $word in --prefix=*) prefix=${word#*=} ;; esac; done
        mkdir -p "$prefix/bin"
        echo '#!/bin/sh' >"$prefix/bin/python"
        %s
        chmod +x "$prefix"/bin/*
        """
            .formatted(commands));
    Files.setPosixFilePermissions(script, PosixFilePermissions.fromString("rwx------"));
  }

  private ProcessBuilder command(String... options) throws IOException {
    ProcessBuilder command = VllmFleet.command(folder, options);
    command.environment().put("FOLDER", folder.toString());
    command.environment().put("XDG_CACHE_HOME", folder.resolve("cache").toString());
    command.environment().put("PATH", folder.resolve("path") + ":" + System.getenv("PATH"));
    return command;
  }

  private Child start(String... options) throws IOException {
    return Child.start(command(options));
  }

  private List<String> cachedFiles() throws IOException {
    try (Stream<Path> files = Files.walk(folder.resolve("cache"))) {
      return files.filter(Files::isRegularFile).map(it -> it.getFileName().toString()).toList();
    }
  }
}
