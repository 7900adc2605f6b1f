package io.weir.it.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import io.weir.it.Packages;
import io.weir.testing.Child;
import io.weir.testing.Project;
import io.weir.testing.Weir;
import io.weir.testing.otlp.OtlpReceiver;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The packages that bring their own Java. {@code VllmIT} runs vLLM under the wheel. */
class WheelIT {
  @TempDir Path folder;

  @Test
  void isSmallAndNeedsNoGlibcNewerThanItsNameSays() throws Exception {
    assertThat(Files.size(Packages.wheel())).isLessThan(45_000_000);
    assertThat(Packages.wheel().toString()).contains("manylinux_2_28_");

    String script = "find \"$0\" -type f -exec readelf --version-info {} + 2>/dev/null; true";
    String symbols = Shell.run(Child.command("sh", "-c", script, home().toString()));

    assertThat(symbols).contains("libweir_tap.so", "libjvm.so", "weir-run", "libjnidispatch.so");
    assertThat(Pattern.compile("GLIBC_2\\.(\\d+)").matcher(symbols).results())
        .isNotEmpty()
        .allSatisfy(it -> assertThat(Integer.valueOf(it.group(1))).isLessThanOrEqualTo(28));
  }

  @Test
  void runsDemoAndCollect() throws Exception {
    Shell.assertDemoAndCollectWork(Packages.installedWeir(), folder);
  }

  @Test
  void hasEveryExporterOfTheBuildAndTheNotices() throws Exception {
    String built = Shell.run(Weir.command("exporters"));

    assertThat(Shell.run(Packages.weir("exporters")).replace(home().toString(), ""))
        .isEqualToIgnoringWhitespace(built.replace(Weir.home().toRealPath().toString(), ""));
    assertThat(home().resolve("notices/libraries.txt"))
        .hasSameTextualContentAs(Weir.home().resolve("notices/libraries.txt"));
    assertThat(home().resolve("runtime/legal/java.base/LICENSE")).isNotEmptyFile();
  }

  @Test
  void pushesByOtlpAndWritesNixlsFilesThroughJna() throws Exception {
    ProcessBuilder demo =
        Packages.weir("demo", "--transfers=10", "--port=0", "--set=multiproc.dir=" + folder);
    demo.command().add("--exporter=prometheus_mp,otlp");
    try (var receiver = OtlpReceiver.start(OtlpReceiver.Protocol.GRPC)) {
      demo.environment().putAll(receiver.environment());
      demo.environment().put("WEIR_CLOSE_TIMEOUT", "2m");

      Shell.run(demo);

      assertThat(receiver.scrape().sum("agent_tx_bytes_total")).isPositive();
    }
  }

  @Test
  void startsFromItsSharedClassesWhateverJavaHomeSays() throws Exception {
    ProcessBuilder command = Packages.weir("--version");
    command.environment().put("JAVA_HOME", folder.toString());
    command.environment().put("WEIR_JAVA_OPTS", "-Xshare:on");

    try (Child weir = Child.start(command)) {
      assertThat(weir.awaitExit()).as("%s", weir).isZero();
      assertThat(weir.out()).startsWith("weir ");
      assertThat(weir.err()).isEmpty();
    }
  }

  @Test
  void enginesEnvironmentGainsOnlyTheTapsVariables() throws Exception {
    ProcessBuilder command = Packages.weir("run", "--local", "--port=0", "--", "env");
    // Python would set LC_CTYPE where there is no locale.
    command.environment().keySet().removeIf(name -> name.matches("LANG|LC_.*|LD_PRELOAD"));
    List<String> tapped = new ArrayList<>(outputOf(command).lines().toList());
    List<String> plain = Shell.run(command.command("env")).lines().toList();

    assertThat(tapped).containsAll(plain);
    tapped.removeAll(plain);
    assertThat(tapped)
        .satisfiesExactlyInAnyOrder(
            it -> assertThat(it).isEqualTo("LD_PRELOAD=" + home().resolve("lib/libweir_tap.so")),
            it -> assertThat(it).startsWith("WEIR_TAP_DIR="));
  }

  @Test
  void enginesSignalsAreAsWithoutWeir() throws Exception {
    List<String> caller = List.of("env", "--ignore-signal=HUP", "--block-signal=USR1");
    List<String> engine = List.of("grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status");
    ProcessBuilder command = Packages.weir("run", "--local", "--port=0", "--");
    command.command().addAll(0, caller);
    command.command().addAll(engine);

    assertThat(outputOf(command))
        .hasLineCount(2)
        .isEqualTo(
            Shell.run(command.command(Stream.concat(caller.stream(), engine.stream()).toList())));
  }

  @Test
  void archiveRunsWithoutJavaAndHoldsTheManual() throws Exception {
    Path home = Packages.unpackArchive(Files.createDirectory(folder.resolve("my programs")));
    ProcessBuilder command = Child.command(home.resolve("bin/weir").toString(), "tap");

    assertThat(Shell.run(Packages.withoutJava(command))).endsWith("/lib/libweir_tap.so\n");
    assertThat(home.resolve("docs/install.md")).exists();
    assertThat(home.resolve("runtime/legal/java.base/LICENSE")).isNotEmptyFile();
  }

  @Test
  void jdkThatCannotBeLinkedIsRefusedWithTheRemedy() throws Exception {
    ProcessBuilder command = Child.command(Project.file("bin/package").toString());
    command.environment().put("RUNTIME_JDK", folder.toString());

    try (Child script = Child.start(command)) {
      assertThat(script.awaitExit()).isEqualTo(69);
      assertThat(script.err()).hasLineCount(1).containsAnyOf("Install Temurin 25", "needs Linux");
    }
  }

  /** Returns what the command of a {@code weir run} printed, once its collector has gone too. */
  private static String outputOf(ProcessBuilder run) throws Exception {
    try (Child weir = Child.start(run)) {
      assertThat(weir.awaitExit()).as("%s", weir).isZero();
      Runs.awaitEnd(weir);
      return weir.out();
    }
  }

  private static Path home() throws Exception {
    return Packages.installedWeir().resolveSibling("../libexec/weir").toRealPath();
  }
}
