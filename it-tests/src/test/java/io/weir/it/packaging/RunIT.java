package io.weir.it.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import io.weir.testing.Child;
import io.weir.testing.Scrape;
import io.weir.testing.Tap;
import io.weir.testing.Weir;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** {@code weir run} and {@code weir tap}, with a shell in place of an engine. */
@EnabledOnOs(OS.LINUX)
class RunIT {
  private static final String URL = "http://127.0.0.1:\\d+/metrics";
  private static final String MAPS = "grep -o 'libweir_tap.*' /proc/self/maps | sort -u";

  @TempDir Path folder;

  @BeforeEach
  void needsTheTap() {
    Tap.library();
  }

  @Test
  void commandKeepsItsProcessInputArgumentsAndStatus() throws Exception {
    ProcessBuilder command = run("echo $$; cat; printf '[%s]' \"$@\"; exit 7");
    command.command().addAll(List.of("sh", "a b", "--", "", "*", "--help"));

    try (Child weir = Child.start(command.redirectInput(file("typed\n").toFile()))) {
      assertThat(weir.awaitExit()).isEqualTo(7);
      assertThat(weir.out()).isEqualTo(weir.process().pid() + "\ntyped\n[a b][--][][*][--help]");
      eventually().until(() -> weir.err().contains("No NIXL agent has appeared"));
      awaitCollectorsEnd(weir);
    }
  }

  @Test
  void environmentGainsOnlyTheTapsVariables() throws Exception {
    ProcessBuilder command = run("env", "--transports");
    command.environment().keySet().removeIf(name -> name.matches("LANG|LC_.*"));
    List.of("home", "version", "java", "real").forEach(n -> command.environment().put(n, "mine"));
    command.environment().put("WEIR_JAVA_OPTS", "-Xmx64m");
    command.environment().put("LD_PRELOAD", "libm.so.6");
    command.environment().put("WEIR_TAP_DIR", "taps");
    var tapped = new ArrayList<>(Shell.run(command.directory(folder.toFile())).lines().toList());

    tapped.removeAll(Shell.run(command.command("sh", "-c", "env")).lines().toList());

    Path lib = Weir.home().toRealPath().resolve("lib");
    assertThat(tapped)
        .containsExactlyInAnyOrder(
            "LD_PRELOAD=libm.so.6:%s/libweir_tap.so:%s/libweir_tap_ucx.so".formatted(lib, lib),
            "WEIR_TAP_DIR=" + folder.toRealPath().resolve("taps"));
  }

  @Test
  void variablesWhoseNamesNoShellTakesReachTheCommand() throws Exception {
    Map<String, String> odd =
        Map.of(
            "a.b", "it's \"$HOME\" `id` \\n *\nc=d\n",
            "-i", "",
            "9 '${x}", "1",
            "BASH_FUNC_module%%", "() { echo loaded\n}");
    // Itself no shell, and at a path that env would take for a variable.
    Path env = Files.createDirectory(folder.resolve("lr=0.1")).resolve("env");
    Files.createSymbolicLink(env, Path.of("/usr/bin/env"));
    ProcessBuilder command = Weir.command("run", "--local", "--port=0", "--", "" + env, "-0");
    command.environment().putAll(odd);

    List<String> seen = List.of(Shell.run(command).split("\0"));

    odd.forEach((name, value) -> assertThat(seen).containsOnlyOnce(name + "=" + value));
    assertThat(seen).noneMatch(variable -> variable.startsWith("weir_"));
  }

  @ParameterizedTest
  @CsvSource({
    "--prot=1, 2, Unknown option",
    "--port=abc, 2, --port",
    "--linger=soon, 2, --linger",
    "--exporter=promethus, 2, Did you mean prometheus",
    "vllm, 2, then -- and the command",
    "--help, 0, weir run [OPTIONS] -- COMMAND"
  })
  void wrongOptionOrHelpRunsNothing(String option, int status, String words) throws Exception {
    try (Child weir = Child.start(run("echo ran", option))) {
      assertThat(weir.awaitExit()).as("%s", weir).isEqualTo(status);
      assertThat(weir.out()).isEmpty();
      assertThat(weir.err()).contains(words);
    }
  }

  @ParameterizedTest
  @CsvSource({"run", "run --", "run echo ran", "-v run -- echo ran"})
  void commandMustFollowTwoDashes(String words) throws Exception {
    try (Child weir = Child.start(Weir.command(words.split(" ")))) {
      assertThat(weir.awaitExit()).isEqualTo(2);
      assertThat(weir.err()).contains("then -- and the command");
    }
  }

  @Test
  void takenPortIsTriedAgainWhileTheCommandRuns() throws Exception {
    var taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
    try (taken;
        Child weir = Child.start(run(MAPS + "; cat", "--port=" + taken.getLocalPort()))) {
      weir.awaitOutput("libweir_tap.so\n");
      assertThat(weir.err()).contains("" + taken.getLocalPort(), "keeps trying");

      taken.close();
      eventually().until(() -> !Scrape.fetch(taken.getLocalPort()).names().isEmpty());
      weir.process().destroyForcibly();
      awaitCollectorsEnd(weir);
    }
  }

  @ParameterizedTest
  @CsvSource({"JAVA_HOME, /nowhere", "WEIR_JAVA_OPTS, -Xmx1k"})
  void commandRunsThoughJavaCannot(String variable, String value) throws Exception {
    ProcessBuilder command = run("echo ran");
    command.environment().put(variable, value);

    try (Child weir = Child.start(command)) {
      assertThat(weir.awaitExit()).isZero();
      assertThat(weir.out()).isEqualTo("ran\n");
      assertThat(weir.err()).contains("The command runs without it");
    }
  }

  @Test
  void commandRunsThoughJavaHangs() throws Exception {
    Path pid = folder.resolve("pid");
    // The launcher's 20 seconds, shortened.
    String timeout = Shell.run(Child.command("sh", "-c", "command -v timeout")).strip();
    Shell.script(folder.resolve("path/timeout"), "shift; exec " + timeout + " 0.5 \"$@\"");
    ProcessBuilder command = run("echo ran");
    withJava(command, "echo $$ >'" + pid + "'; exec sleep 120");
    command.environment().put("PATH", folder.resolve("path") + ":" + System.getenv("PATH"));

    assertThat(Shell.run(command)).isEqualTo("ran\n");
    assertThat(awaitProcess(pid).destroy()).as("it still hung").isTrue();
  }

  @Test
  void collectorLingersForALastScrapeAndIgnoresCtrlC() throws Exception {
    Path pid = folder.resolve("pid");
    Path java = Path.of(System.getProperty("java.home"), "bin/java");
    ProcessBuilder command = run("echo ran", "--linger=60");
    withJava(command, "echo $$ >'%s'; exec '%s' \"$@\"".formatted(pid, java));

    try (Child weir = Child.start(command)) {
      assertThat(weir.awaitExit()).isZero();
      ProcessHandle collector = awaitProcess(pid);
      try {
        eventually().until(() -> weir.err().contains("No NIXL agent has appeared"));
        Shell.run(Child.command("sh", "-c", "kill -INT " + collector.pid()));

        assertThat(Scrape.fetch(URI.create(weir.awaitOutput(URL).group())).names()).isNotEmpty();
      } finally {
        collector.destroy();
      }
      awaitCollectorsEnd(weir);
    }
  }

  @Test
  void parentThatReadsToTheEndBeforeItReapsIsNotHeldUp() throws Exception {
    Path pipe = folder.resolve("pipe");
    ProcessBuilder command = run("echo ran");
    // The shell becomes cat, which never reaps its child.
    String parent = "mkfifo \"$0\"; \"$@\" >\"$0\" 2>&1 & exec cat \"$0\"";
    command.command().addAll(0, List.of("sh", "-c", parent, pipe.toString()));

    assertThat(Shell.run(command)).contains("ran\n");
  }

  @Test
  void tapLoadsFromAPathWithASpaceAndWithoutItBothCommandsSayWhatToInstall() throws Exception {
    Path home = Shell.copySources(Weir.home(), folder.resolve("my weir"));
    ProcessBuilder run = run(MAPS + "; echo ran");
    run.command().set(0, home.resolve("bin/weir").toString());
    assertThat(Shell.run(run)).isEqualTo("libweir_tap.so\nran\n");

    Files.delete(home.resolve("lib/libweir_tap.so"));

    assertThat(Shell.refusal(Weir.command(home.resolve("bin/weir"), "tap")))
        .contains("Install gcc");
    try (Child weir = Child.start(run)) {
      assertThat(weir.awaitExit()).isZero();
      assertThat(weir.out()).isEqualTo("ran\n");
      assertThat(weir.err()).contains("Install gcc").doesNotContain("ld.so");
      awaitCollectorsEnd(weir);
    }
  }

  @Test
  void tapIsPrintedOrCopiedButNeverWrittenOver() throws Exception {
    assertThat(Path.of(Shell.run(Weir.command("tap")).strip()))
        .hasSameBinaryContentAs(Tap.library());

    Path copy = Files.createDirectory(folder.resolve("shared")).resolve("libweir_tap.so");
    Path mapped = file("old");
    Files.createLink(copy, mapped);
    assertThat(Shell.run(Weir.command("tap", "--copy-to", "" + copy.getParent())))
        .isEqualTo(copy + "\n");

    assertThat(mapped).hasContent("old");
    assertThat(copy).hasSameBinaryContentAs(Tap.library());
    assertThat(Files.getPosixFilePermissions(copy))
        .isEqualTo(PosixFilePermissions.fromString("rwxr-xr-x"));
    assertThat(copy.getParent().toFile().list())
        .containsExactlyInAnyOrder("libweir_tap.so", "libweir_tap_ucx.so");
    assertThat(Shell.refusal(Weir.command("tap", "--copy-to", "" + copy))).contains("not a folder");
  }

  private static ProcessBuilder run(String script, String... options) {
    ProcessBuilder command = Weir.command("run", "--local", "--port=0");
    command.command().addAll(List.of(options));
    command.command().addAll(List.of("--", "sh", "-c", script));
    return command;
  }

  private void withJava(ProcessBuilder command, String script) throws IOException {
    Shell.script(folder.resolve("jdk/bin/java"), script);
    Files.writeString(folder.resolve("jdk/release"), "JAVA_VERSION=\"17\"\n");
    command.environment().put("JAVA_HOME", folder.resolve("jdk").toString());
  }

  private static ProcessHandle awaitProcess(Path pid) {
    String text = eventually().until(() -> Files.readString(pid), it -> it.endsWith("\n"));
    return ProcessHandle.of(Long.parseLong(text.strip())).orElseThrow();
  }

  private Path file(String text) throws IOException {
    return Files.writeString(Files.createTempFile(folder, "text", ""), text);
  }

  /** Its last act is to delete its folder. */
  private static void awaitCollectorsEnd(Child weir) {
    Path files = Path.of(weir.awaitOutput("Collecting (\\S+) for").group(1));
    eventually().until(() -> Files.notExists(files));
  }

  private static ConditionFactory eventually() {
    return Awaitility.await()
        .atMost(Duration.ofMinutes(2))
        .ignoreExceptionsInstanceOf(IOException.class);
  }
}
