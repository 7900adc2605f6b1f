package io.weir.it.packaging;

import static io.weir.it.packaging.Runs.awaitEnd;
import static io.weir.it.packaging.Runs.collectorOf;
import static io.weir.it.packaging.Runs.endpointOf;
import static io.weir.it.packaging.Runs.eventually;
import static io.weir.it.packaging.Runs.folderOf;
import static io.weir.it.packaging.Runs.unshared;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.weir.testing.Child;
import io.weir.testing.NixlWheel;
import io.weir.testing.Project;
import io.weir.testing.Scrape;
import io.weir.testing.Tap;
import io.weir.testing.Weir;
import io.weir.testing.otlp.OtlpReceiver;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * {@code weir run} keeps sight of an engine on live NIXL, whatever is done around it. OTLP exports
 * once an hour here, so what the receiver holds came with a collector's last export.
 */
@EnabledOnOs(OS.LINUX)
class SupervisorIT {
  private static final String TRANSFERS = "agent_tx_requests_num_total";
  private static final String[] CONTAINER = {"--pid", "--fork", "--kill-child", "--mount-proc"};

  @TempDir Path folder;
  private OtlpReceiver otlp;

  @BeforeEach
  void startReceiver() throws IOException {
    Tap.library();
    otlp = OtlpReceiver.start(OtlpReceiver.Protocol.HTTP);
  }

  @AfterEach
  void stopReceiver() throws IOException {
    if (otlp != null) {
      otlp.close();
    }
  }

  @Test
  void noArgumentOfAnEngineWithNoTitleIsInAnyOutputOrFile() throws Exception {
    try (Child weir = Child.start(run("exec $ENGINE --api-key=SECRET 5 await=go"))) {
      Scrape scrape = awaitScrape(weir, 5);
      Path files = folderOf(weir);
      String inspected = Shell.run(Weir.command("inspect", "--format=json", "" + files));
      String stored = Shell.run(Child.command("sh", "-c", "cat \"$0\"/*", "" + files));
      go();
      awaitEnd(weir);

      assertThat(scrape.labelValues("title")).containsExactly("python");
      assertThat(List.of("" + scrape, inspected, stored, weir.err(), "" + otlp.scrape()))
          .allSatisfy(text -> assertThat(text.contains("SECRET")).isFalse());
    }
  }

  @Test
  void secretAmongTheOptionsReachesEachCollectorButIsInNoProcessesArguments() throws Exception {
    String secret = "secret-" + UUID.randomUUID();
    String[] options = {"--set", "otlp.headers=x-key=" + secret, "--set=labels=team=" + secret};
    try (Child weir = Child.start(run("exec $ENGINE 5 await=go", options))) {
      awaitScrape(weir, 5);
      collectorOf(folderOf(weir)).orElseThrow().destroyForcibly();
      weir.awaitOutput("The collector was killed by signal 9.*\nweir: Collecting");

      ProcessHandle collector = collectorOf(folderOf(weir)).orElseThrow();
      Path engine = Path.of("/proc/" + weir.process().pid());
      assertThat(List.of(collector, collector.parent().orElseThrow()))
          .map(ours -> Files.readString(Path.of("/proc/" + ours.pid(), "cmdline")))
          .allSatisfy(arguments -> assertThat(arguments).contains("weir").doesNotContain(secret));
      assertThat(engine.resolve("cmdline")).content().doesNotContain(secret);
      assertThat(engine.resolve("environ")).content().doesNotContain(secret, "WEIR_RUN");
      go();

      awaitEnd(weir);
      assertThat(otlp.scrape().labelValues("team")).containsExactly(secret);
      assertThat(otlp.requests()).allMatch(it -> secret.equals(it.headers().get("x-key")));
    }
  }

  @Test
  void tapComesBeforeANixlThatTheImagePreloads() throws Exception {
    ProcessBuilder command = run("exec $ENGINE 5");
    command
        .environment()
        .put("LD_PRELOAD", "" + NixlWheel.NEWEST.libraries().resolve("libnixl.so"));

    assertExports(command, 5);
  }

  @ParameterizedTest
  @ValueSource(strings = {"TERM", "HUP", "INT", "USR2"})
  void signalToTheProcessGroupLosesNothing(String signal) throws Exception {
    ProcessBuilder command = run("exec $ENGINE 100 signal=SIG" + signal + " await=go 900");
    command.command().add(0, "setsid");
    try (Child weir = Child.start(command)) {
      awaitScrape(weir, 100);
      ProcessHandle collector = collectorOf(folderOf(weir)).orElseThrow();

      Shell.run(Child.command("sh", "-c", "kill -" + signal + " -" + weir.process().pid()));
      awaitScrape(weir, 100);
      assertThat(collector.isAlive()).isTrue();
      go();

      awaitEnd(weir);
      assertThat(otlp.scrape().sum(TRANSFERS)).isEqualTo(1000);
      assertThat(weir.err()).doesNotContain("warning");
    }
  }

  @Test
  void stopSignalToEveryProcessSendsNoDeltaTwice() throws Exception {
    try (Child weir =
        Child.start(run("exec $ENGINE 100 signal=SIGTERM 900", "--set=otlp.temporality=delta"))) {
      awaitScrape(weir, 100);
      ProcessHandle collector = collectorOf(folderOf(weir)).orElseThrow();

      List.of(collector, collector.parent().orElseThrow(), weir.process().toHandle())
          .forEach(ProcessHandle::destroy);

      awaitEnd(weir);
      assertThat(otlp.scrape().sum(TRANSFERS)).isEqualTo(1000);
    }
  }

  @Test
  void collectorThatIsKilledIsStartedAgain() throws Exception {
    try (Child weir = Child.start(run("exec $ENGINE 100 await=go 900"))) {
      awaitScrape(weir, 100);

      collectorOf(folderOf(weir)).orElseThrow().destroyForcibly();
      weir.awaitOutput("The collector was killed by signal 9.*\nweir: Collecting");
      go();

      awaitEnd(weir);
      assertThat(otlp.scrape().sum(TRANSFERS)).isEqualTo(1000);
    }
  }

  @Test
  void historyIsKeptByDefaultAndOnlyAnEngineThatFailsGetsLastLines() throws Exception {
    Path history = folder.resolve("weir");
    for (String ending : List.of("", "fail")) {
      ProcessBuilder command = run("exec $ENGINE 5 " + ending);
      command.command().removeIf(word -> word.startsWith("--exporter"));
      command.environment().put("XDG_STATE_HOME", "" + folder);
      try (Child weir = Child.start(command)) {
        assertThat(weir.awaitExit()).isEqualTo(ending.isEmpty() ? 0 : 1);
        awaitEnd(weir);

        assertThat(weir.err())
            .endsWith(
                ending.isEmpty()
                    ? "and history at " + history.toUri() + "\n"
                    : "exited with an error, with 0 transfers open.\nweir: For the history, run: weir doctor "
                        + history
                        + "\n");
      }
    }

    assertThat(Shell.run(Weir.command("doctor", "" + history)))
        .contains("exited with an error", "No incident", "It saw 10 transfers.");
  }

  @Test
  void runInsideARunHasAFolderOfItsOwn() throws Exception {
    ProcessBuilder command = run("exec $ENGINE 5");
    command.command().addAll(0, Weir.command("run", "--exporter=nop", "--").command());

    try (Child weir = Child.start(command)) {
      eventually().until(() -> otlp.scrape().sum(TRANSFERS) == 5);
      assertThat(weir.err()).doesNotContain("warning");
    }
  }

  @ParameterizedTest
  @CsvSource({"JAVA_HOME, /nowhere", "WEIR_JAVA_OPTS, -Xmx1k"})
  void engineIsTappedThoughJavaCannotRun(String variable, String value) throws Exception {
    ProcessBuilder command = run("exec $ENGINE 5");
    command.environment().put(variable, value);
    command.environment().put("WEIR_TAP_DIR", "" + folder.resolve("taps"));

    try (Child weir = Child.start(command)) {
      assertThat(weir.awaitExit()).isZero();
      assertThat(weir.err()).contains("Java does not run");
    }
    String inspected = Shell.run(Weir.command("inspect", "--format=prometheus", folder + "/taps"));
    assertThat(Scrape.parse(inspected).sum(TRANSFERS)).isEqualTo(5);
  }

  @Test
  void engineIsTappedThoughJavaStartsLate() throws Exception {
    Path java = Path.of(System.getProperty("java.home"), "bin/java");
    String late = "until [ -e '%s/go' ]; do sleep 0.1; done; exec '%s' \"$@\"";
    Shell.script(folder.resolve("jdk/bin/java"), late.formatted(folder, java));
    Files.writeString(folder.resolve("jdk/release"), "JAVA_VERSION=\"17\"\n");
    ProcessBuilder command = run("exec $ENGINE 5 await=never");
    command.environment().put("JAVA_HOME", "" + folder.resolve("jdk"));

    try (Child weir = Child.start(command)) {
      weir.awaitOutput("made 5");
      go();

      awaitScrape(weir, 5);
      assertThat(weir.err()).contains("Java is slow to start");
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "setsid $ENGINE title await=go 1000 &",
        "$ENGINE 100 await=go 900 >made & until grep -qs 100 made; do sleep 0.1; done",
        // As a login does, this takes the mark away.
        "prlimit --locks=unlimited $ENGINE 100 await=go 900 >made &"
            + " until grep -qs 100 made; do sleep 0.1; done"
      })
  void engineInTheBackgroundIsFollowedToItsEnd(String script) throws Exception {
    try (Child weir = Child.start(run(script))) {
      assertThat(weir.awaitExit()).isZero();
      try {
        awaitScrape(weir, script.contains(" 100 ") ? 100 : 0);
      } finally {
        go();
      }

      awaitEnd(weir);
      assertThat(otlp.scrape().sum(TRANSFERS)).isEqualTo(1000);
    }
  }

  @Test
  void engineThatDropsRootIsTappedAndHiddenFromOtherUsers() throws Exception {
    assumeTrue("root".equals(System.getProperty("user.name")), "only root can drop root");
    // The capability lets it read the test's Python and Weir, wherever they lie, but write nothing.
    String reader = "--inh-caps=+dac_read_search --ambient-caps=+dac_read_search";
    String script = "exec setpriv --reuid=2000 --regid=2000 --clear-groups %s $ENGINE 5 await=go";
    try (Child weir = Child.start(run(script.formatted(reader)))) {
      awaitScrape(weir, 5);
      Path file;
      try (Stream<Path> files = Files.list(folderOf(weir))) {
        file = files.findFirst().orElseThrow();
      }
      for (String attempt :
          List.of("ls ${0%/*/*}", "ls ${0%/*}", "cat $0", "rm -f $0", "mv $0 $0.old")) {
        String[] other = {"setpriv", "--reuid=2001", "--regid=2000", "--clear-groups"};
        ProcessBuilder command = Child.command("sh", "-c", attempt, "" + file);
        command.command().addAll(0, List.of(other));
        try (Child child = Child.start(command)) {
          assertThat(child.awaitExit()).as(attempt).isNotZero();
          assertThat(child.err()).containsAnyOf("Permission denied", "not permitted");
        }
      }
      go();
      awaitEnd(weir);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"[ $$ = 1 ] && exec $ENGINE 1000", "[ $$ = 1 ] && $ENGINE 1000; exit"})
  void firstProcessOfAContainerGetsALastExport(String script) throws Exception {
    try (Child weir = Child.start(unshared(run(script), CONTAINER))) {
      assertThat(weir.awaitExit()).as("%s", weir).isZero();
      assertThat(otlp.scrape().sum(TRANSFERS)).isEqualTo(1000);
    }
  }

  @Test
  void childOfAContainersInitGetsALastExportAndHasNoChildOfOursToKill() throws Exception {
    ProcessBuilder command =
        run("read -r ours </proc/$$/task/$$/children; [ -z \"$ours\" ] && exec $ENGINE 1000");
    command.command().addAll(0, List.of("sh", "-c", "\"$@\"; exit", "init"));

    try (Child weir = Child.start(unshared(command, CONTAINER))) {
      assertThat(weir.awaitExit()).as("%s", weir).isZero();
      assertThat(otlp.scrape().sum(TRANSFERS)).isEqualTo(1000);
    }
  }

  @Test
  void workerThatOutlivesTheChildOfAContainersInitIsExportedOnceMore() throws Exception {
    ProcessBuilder command = run("$ENGINE 33 await=never & cat");
    // This init goes on, so that the test need not race with the end of the hold.
    command.command().addAll(0, List.of("sh", "-c", "\"$@\"; echo left; exec sleep 600", "init"));

    try (Child weir = Child.start(unshared(command, CONTAINER))) {
      awaitScrape(weir, 33);
      weir.process().getOutputStream().close();

      weir.awaitOutput("left");
      eventually().until(() -> otlp.scrape().sum(TRANSFERS) == 33);
    }
  }

  @Test
  void firstProcessIsWhollyGoneWhileItsContainerIsHeld() throws Exception {
    Files.writeString(
        folder.resolve("late.cc"),
        """
        #include <unistd.h>
        #include <cstdio>
        #include <thread>
        struct Late { volatile bool gone; ~Late() { gone = true; } } late;
        int main() {
          std::thread([] { while (!late.gone) usleep(1000); sleep(2); puts("ran on"); fflush(stdout); }).detach();
          printf("buffered");
          return 203;
        }
        """);
    Shell.run(Child.command("c++", "-pthread", "late.cc").directory(folder.toFile()));

    try (Child weir = Child.start(unshared(run("exec ./a.out", "--linger=3"), CONTAINER))) {
      assertThat(weir.awaitExit()).isEqualTo(203);
      assertThat(weir.out()).isEqualTo("buffered");
      assertThat(weir.err()).contains("Collecting");
    }
  }

  @Test
  void entryPointThatReapsUntilItHasNoChildEnds() throws Exception {
    String script = "$ENGINE 5 & exec python3 -c 'import os\nwhile True: os.wait()'";
    try (Child weir = Child.start(unshared(run(script), CONTAINER))) {
      assertThat(weir.awaitExit()).isOne();
      assertThat(weir.err()).contains("No child processes");
      assertThat(otlp.scrape().sum(TRANSFERS)).isEqualTo(5);
    }
  }

  @Test
  void settingsOfTheTapReachItFromOptionsAndFromNixlsFile() throws Exception {
    ProcessBuilder command =
        run("exec $ENGINE 5", "--set=hostname=gpu-7", "--set=rank.env=SLOT", "--set=tap.dir=taps");
    Files.writeString(folder.resolve("cfg"), "NIXL_TELEMETRY_HISTOGRAM_BUCKETS_US = '7, 1e8'\n");
    command.environment().put("NIXL_CONFIG_FILE", "" + folder.resolve("cfg"));
    command.environment().put("SLOT", "3");

    try (Child weir = Child.start(command)) {
      Path files = folderOf(weir);
      eventually().until(() -> collectorOf(files).isEmpty());

      Scrape times = otlp.scrape().filter(it -> it.name().equals("agent_xfer_time_us_bucket"));
      assertThat(times.values("agent_xfer_time_us_bucket", "hostname", "gpu-7", "local_rank", "3"))
          .hasSize(3);
      assertThat(folder.resolve("taps").toFile().list()).as("a named folder keeps it").hasSize(1);
    }
  }

  @Test
  void portThatStaysTakenDoesNotKeepTheTotalsFromOtherExporters() throws Exception {
    try (var taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      assertExports(run("exec $ENGINE 5", "--port=" + taken.getLocalPort()), 5);
    }
  }

  @Test
  void folderOfAKilledSupervisorIsRemovedByALaterRunButNotWhileItsEngineLives() throws Exception {
    try (Child weir = Child.start(run("exec $ENGINE title await=go 5"))) {
      Path files = folderOf(weir);
      ProcessHandle collector = collectorOf(files).orElseThrow();
      collector.parent().orElseThrow().destroyForcibly();
      eventually().until(() -> collectorOf(files).isEmpty());

      assertExports(run("true"), 0);
      assertThat(files).exists();
      go();
      assertThat(weir.awaitExit()).isZero();

      assertExports(run("true"), 0);
      assertThat(files.getParent()).doesNotExist();
    }
  }

  /** Returns a run of a script, in which $ENGINE is the start of the engine's command. */
  private ProcessBuilder run(String script, String... options) {
    ProcessBuilder command =
        NixlWheel.NEWEST.python("" + Project.file("native/run/test/engine.py"));
    List<String> words = command.command();
    ProcessBuilder weir = Weir.command("run", "--exporter=prometheus,otlp", "--local", "--port=0");
    weir.command().addAll(List.of(options));
    weir.command().addAll(List.of("--", "sh", "-c", script.replace("$ENGINE", "\"$@\""), "sh"));
    words.addAll(0, weir.command());
    command.environment().putAll(otlp.environment());
    command.environment().put("JAVA_HOME", weir.environment().get("JAVA_HOME"));
    command.environment().put("OTEL_METRIC_EXPORT_INTERVAL", "3600000");
    command.environment().put("WEIR_START_TIMEOUT", "2m");
    command.environment().put("WEIR_CLOSE_TIMEOUT", "2m");
    return command.directory(folder.toFile());
  }

  private void assertExports(ProcessBuilder command, int transfers) throws Exception {
    try (Child weir = Child.start(command)) {
      assertThat(weir.awaitExit()).as("%s", weir).isZero();
      awaitEnd(weir);
      assertThat(otlp.scrape().sum(TRANSFERS)).isEqualTo(transfers);
    }
  }

  private static Scrape awaitScrape(Child weir, int transfers) {
    var endpoint = endpointOf(weir);
    return eventually().until(() -> Scrape.fetch(endpoint), it -> it.sum(TRANSFERS) == transfers);
  }

  private void go() throws IOException {
    Files.createFile(folder.resolve("go"));
  }
}
