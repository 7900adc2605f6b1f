package io.weir.it.packaging;

import static io.weir.it.packaging.Runs.awaitEnd;
import static io.weir.it.packaging.Runs.collectorOf;
import static io.weir.it.packaging.Runs.endpointOf;
import static io.weir.it.packaging.Runs.eventually;
import static io.weir.it.packaging.Runs.folderOf;
import static io.weir.it.packaging.Runs.unshared;
import static java.nio.file.StandardCopyOption.COPY_ATTRIBUTES;
import static java.nio.file.attribute.PosixFilePermission.OWNER_WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import io.weir.it.PrivateNetwork;
import io.weir.testing.Child;
import io.weir.testing.Project;
import io.weir.testing.Scrape;
import io.weir.testing.Tap;
import io.weir.testing.Weir;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code weir run} and {@code weir tap}, with a shell in place of an engine. */
@EnabledOnOs(OS.LINUX)
class RunIT {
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
      awaitEnd(weir);
    }
  }

  @Test
  void commandKeepsItsSignalsAndDescriptorsAndHasNoChild() throws Exception {
    String show =
        "exec grep -hE '^Sig(Blk|Ign)|^[0-9 ]+$' /proc/self/status /proc/thread-self/children";
    for (String script : List.of(show, "exec ls /proc/self/fd")) {
      ProcessBuilder command = run(script);
      command.command().addAll(0, List.of("sh", "-c", "trap '' HUP; exec \"$@\" 7<&0 <&-", "sh"));
      String tapped = Shell.run(command);
      command.command().subList(4, command.command().indexOf("--") + 1).clear();

      assertThat(tapped).isNotEmpty().isEqualTo(Shell.run(command));
    }
  }

  @Test
  void commandThatCrashesAtItsStartGetsNoAdvice() throws Exception {
    try (Child weir = Child.start(run("echo out of memory >&2; exit 1"))) {
      assertThat(weir.awaitExit()).isOne();
      awaitEnd(weir);

      assertThat(weir.err()).matches("out of memory\nweir: Collecting .*\n");
    }
  }

  @Test
  void commandThatIsNotFoundIsNamedWithoutItsArguments() throws Exception {
    ProcessBuilder command = Weir.command("run", "--local", "--port=0", "--", "vlm --api-key KEY");
    try (Child weir = Child.start(command)) {
      assertThat(weir.awaitExit()).isEqualTo(127);
      awaitEnd(weir);

      assertThat(weir.err()).contains("Cannot run \"vlm\"").doesNotContain("KEY");
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void environmentGainsOnlyTheTapsVariables(boolean checkout) throws Exception {
    Path launcher = checkout ? builtCheckout() : Weir.home().resolve("bin/weir");
    ProcessBuilder command =
        Weir.command(launcher, "run", "--local", "--port=0", "--transports", "--", "env");
    command.environment().keySet().removeIf(name -> name.matches("LANG|LC_.*|PWD|SHLVL"));
    for (String name : "home version java real root lock self link distribution _".split(" ", -1)) {
      command.environment().put(name, "mine");
    }
    command.environment().put("BASH_FUNC_build%%", "() { echo mine; }");
    command.environment().put("WEIR_JAVA_OPTS", "-Xmx64m");
    command.environment().put("LD_PRELOAD", "libm.so.6");
    command.environment().put("WEIR_TAP_DIR", "taps");
    var tapped = new ArrayList<>(Shell.run(command.directory(folder.toFile())).lines().toList());
    var plain = new ArrayList<>(Shell.run(command.command("env")).lines().toList());

    List.copyOf(tapped).stream().filter(plain::remove).forEach(tapped::remove);

    Path lib = (checkout ? folder.resolve("cli/target/weir") : Weir.home()).toRealPath();
    assertThat(plain).containsExactlyInAnyOrder("LD_PRELOAD=libm.so.6", "WEIR_TAP_DIR=taps");
    assertThat(tapped)
        .containsExactlyInAnyOrder(
            "LD_PRELOAD=%s/lib/libweir_tap.so:%s/lib/libweir_tap_ucx.so:libm.so.6"
                .formatted(lib, lib),
            "WEIR_TAP_DIR=" + folder.toRealPath().resolve("taps"));
  }

  /** Returns the script of a checkout that has no sources, and so needs no build. */
  private Path builtCheckout() throws IOException {
    Files.createFile(folder.resolve("pom.xml"));
    Files.createDirectory(folder.resolve("bin"));
    Shell.copySources(Weir.home(), folder.resolve("cli/target/weir"));
    return Files.copy(Project.file("bin/weir"), folder.resolve("bin/weir"), COPY_ATTRIBUTES);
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
    "--transports=false, 2, --transports",
    "--linger=soon, 2, --linger",
    "--exporter=promethus, 2, Did you mean prometheus",
    "--set=prometheus.token.file=/nowhere, 2, names no file",
    "--set=collect.grace=soon, 2, collect.grace",
    "vllm, 2, then -- and the command"
  })
  void wrongOptionRunsNothing(String option, int status, String words) throws Exception {
    try (Child weir = Child.start(run("echo ran", option))) {
      assertThat(weir.awaitExit()).as("%s", weir).isEqualTo(status);
      assertThat(weir.out()).isEmpty();
      assertThat(weir.err()).contains(words);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "'[telemetry]\nNIXL_TELEMETRY_DIR = \"a\"', NIXL_TELEMETRY_DIR",
    "'NIXL_TELEMETRY_HISTOGRAM_BUCKETS_US = \"many\"', NIXL_TELEMETRY_HISTOGRAM_BUCKETS_US",
    "'WEIR_PROMETHEUS_TOKEN_FILE = \"absent\"', names no file",
    "'WEIR_EXPORTER = \"absent\"', Unknown exporter"
  })
  void mistakeInNixlsFileIsOnlyAWarning(String content, String words) throws Exception {
    ProcessBuilder command = run("echo ran; cat");
    command.environment().put("NIXL_CONFIG_FILE", "" + file(content));

    try (Child weir = Child.start(command)) {
      weir.awaitOutput("ran\n");
      weir.awaitOutput("weir: warning: .*" + words);
    }
  }

  @Test
  void helpRunsNothing() throws Exception {
    assertThat(Shell.run(run("echo ran", "--help")))
        .contains("weir run [OPTIONS] -- COMMAND")
        .doesNotContain("ran\n");
  }

  @ParameterizedTest
  @CsvSource({"run", "run --", "run echo ran", "-v run -- echo ran", "run vllm -kKEY --port KEY"})
  void commandMustFollowTwoDashes(String words) throws Exception {
    try (Child weir = Child.start(Weir.command(words.split(" ")))) {
      assertThat(weir.awaitExit()).isEqualTo(2);
      assertThat(weir.err()).contains("then -- and the command").doesNotContain("KEY");
    }
  }

  @Test
  void takenPortIsTriedAgainWhileTheCommandRuns() throws Exception {
    var taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
    try (taken;
        Child weir = Child.start(run(MAPS + "; cat", "--port=" + taken.getLocalPort()))) {
      weir.awaitOutput("libweir_tap.so\n");
      weir.awaitOutput("keeps trying");
      assertThat(weir.err()).contains("" + taken.getLocalPort()).doesNotContain("Exception");

      taken.close();
      eventually().until(() -> !Scrape.fetch(taken.getLocalPort()).names().isEmpty());
      weir.process().destroyForcibly();
      awaitEnd(weir);
    }
  }

  @Test
  void twoRunsOnTheDefaultPortCanBothBeSeen() throws Exception {
    // The inner run starts once the outer one serves, and prints what both ports answer.
    String script =
        """
        python3 -c 'import fcntl, socket; fcntl.ioctl(socket.socket(), 0x8914, b"lo".ljust(16, bytes(1)) + bytes([1] + 23 * [0]))'
        answer='import time, urllib.request, sys
        for _ in range(1200):
            try: sys.exit(print(sys.argv[1], urllib.request.urlopen(f"http://127.0.0.1:{sys.argv[1]}/metrics").status))
            except OSError: time.sleep(0.1)'
        export answer no_proxy=127.0.0.1
        exec "$0" run -- sh -c 'python3 -c "$answer" 9464
          "$0" run -- python3 -c "$answer" 9465; cat' "$0"
        """;
    ProcessBuilder command = Weir.command();
    command.command().addAll(0, List.of("sh", "-c", script));

    try (Child weir = Child.start(unshared(command, "--net"))) {
      weir.awaitOutput("9464 200\n9465 200\n");
      weir.awaitOutput("Port 9464 is taken, so this run is on 9465.* weir top 9465");
      assertThat(weir.err()).doesNotContain("Exception");
    }
  }

  @Test
  void bareDoctorReadsEveryRunAndMissesNoneThatServesNowhere() throws Exception {
    try (var network = new PrivateNetwork()) {
      try (Child first = network.weir("run", "--", "cat")) {
        first.awaitOutput(":9464/metrics");
        try (Child second = network.weir("run", "--", "cat");
            Child lost = network.weir("run", "--port=9464", "--", "cat");
            Child elsewhere = Child.start(run("cat"))) {
          second.awaitOutput("this run is on 9465");
          lost.awaitOutput("keeps trying");
          endpointOf(elsewhere);

          try (Child doctor = network.weir("doctor", "--for=100ms")) {
            assertThat(doctor.awaitExit()).isEqualTo(3);
            assertThat(doctor.out())
                .contains("127.0.0.1:9465/metrics answers", "at 2 endpoints")
                .containsOnlyOnce("on this machine serves on no port");
          }
        }
      }
    }
  }

  /** The Java here only prints its arguments, so that nothing reads these addresses. */
  @ParameterizedTest
  @CsvSource({
    "vllm serve m --api-key s3cret,                                    127.0.0.1:8000",
    "env A=1 /opt/bin/vllm serve m --port 1 --host=0.0.0.0 --port=8100, 127.0.0.1:8100",
    "python -m vllm.entrypoints.openai.api_server --host :: --port 81, [::1]:81",
    "python -m vllm.entrypoints.cli.main serve --host node-7 --port-x 1, node-7:8000",
    "vllm serve --config c.yaml --port 81,                             127.0.0.1:81",
    "vllm serve --config c.yaml,",
    "vllm serve m --headless,",
    "vllm serve m --port s3cret,",
    "vllm serve m --host s3cret@h,",
    "vllm bench serve --port 81,"
  })
  void onlyTheAddressOfVllmIsTakenFromItsArguments(String engine, String address) throws Exception {
    Path java = Files.createDirectory(folder.resolve("bin")).resolve("java");
    Files.writeString(java, "#!/bin/sh\necho \"java $*\" >&2\n").toFile().setExecutable(true);
    Files.writeString(folder.resolve("release"), "JAVA_VERSION=\"17\"\n");
    ProcessBuilder command = Weir.command(("run -- true " + engine).split(" "));
    command.environment().put("JAVA_HOME", folder.toString());

    try (Child weir = Child.start(command)) {
      eventually().until(() -> weir.err().matches("(?s).*--step=collect.*\n"));

      assertThat(weir.err())
          .contains("--step=collect" + (address == null ? "" : " --vllm=" + address) + "\n")
          .doesNotContain("s3cret");
    }
  }

  @Test
  void collectorLingersForALastScrape() throws Exception {
    try (Child weir = Child.start(run("echo ran", "--linger=10m"))) {
      assertThat(weir.awaitExit()).isZero();
      Path files = folderOf(weir);

      assertThat(Scrape.fetch(endpointOf(weir)).names()).isNotEmpty();
      eventually()
          .until(
              () -> {
                collectorOf(files).ifPresent(ProcessHandle::destroyForcibly);
                return Files.notExists(files);
              });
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
  void noPipeStaysOpenForAnEngineInTheBackground() throws Exception {
    ProcessBuilder command = run("sleep 600 <&- >&- 2>&- 5>&- & echo $!");
    command.command().addAll(0, List.of("sh", "-c", "\"$@\" 5>&1 2>&1 | grep -x '[0-9]*'", "sh"));

    long background = Long.parseLong(Shell.run(command).strip());

    assertThat(ProcessHandle.of(background).orElseThrow().destroy()).isTrue();
  }

  @Test
  void collectorHasNoPreloadDescriptorOrArgumentOfTheCommands() throws Exception {
    ProcessBuilder command = run("exec cat; KEY");
    Path opened = file("the engine's");
    command.command().addAll(0, List.of("sh", "-c", "exec \"$@\" 5<\"$0\"", "" + opened));
    command.environment().put("LD_PRELOAD", "libBrokenLocale.so.1");
    command.environment().put("JAVA_TOOL_OPTIONS", "-javaagent:/the/engines.jar");

    try (Child weir = Child.start(command)) {
      ProcessHandle collector = collectorOf(folderOf(weir)).orElseThrow();
      for (ProcessHandle ours : List.of(collector, collector.parent().orElseThrow())) {
        String script = "cd /proc/$0; cat maps cmdline; readlink fd/*";
        assertThat(Shell.run(Child.command("sh", "-c", script + "; true", "" + ours.pid())))
            .contains("pipe:")
            .containsAnyOf("/weir-run\0", "--step=collect\0")
            .doesNotContain("libBrokenLocale", "KEY", "" + opened);
      }
    }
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
      awaitEnd(weir);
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
        .isEqualTo(PosixFilePermissions.fromString("r-xr-xr-x"));
    assertThat(copy.getParent().toFile().list())
        .containsExactlyInAnyOrder("libweir_tap.so", "libweir_tap_ucx.so");
    assertThat(Shell.refusal(Weir.command("tap", "--copy-to", "" + copy))).contains("not a folder");
  }

  @Test
  void tapIsPrintedBeforeWhatTheImagePreloads() throws Exception {
    String tap = Shell.run(Weir.command("tap")).strip();
    ProcessBuilder command = Weir.command("tap");
    command.environment().put("LD_PRELOAD", "libm.so.6 " + tap + ":libdl.so.2");

    assertThat(Shell.run(command)).isEqualTo(tap + ":libm.so.6:libdl.so.2\n");
    assertThat(Files.getPosixFilePermissions(Path.of(tap))).doesNotContain(OWNER_WRITE);
  }

  @Test
  void commandRunsWhereTheSupervisorCannot() throws Exception {
    Path home = Shell.copySources(Weir.home(), folder.resolve("weir"));
    Files.delete(home.resolve("lib/weir-run"));

    try (Child weir =
        Child.start(Weir.command(home.resolve("bin/weir"), "run", "--", "echo", "ran"))) {
      assertThat(weir.awaitExit()).isZero();
      assertThat(weir.out()).isEqualTo("ran\n");
      assertThat(weir.err()).contains("runs untapped", "Install gcc");
    }
  }

  private static ProcessBuilder run(String script, String... options) {
    ProcessBuilder command = Weir.command("run", "--local", "--port=0");
    command.command().addAll(List.of(options));
    command.command().addAll(List.of("--", "sh", "-c", script));
    return command;
  }

  private Path file(String text) throws IOException {
    return Files.writeString(Files.createTempFile(folder, "text", ""), text);
  }
}
