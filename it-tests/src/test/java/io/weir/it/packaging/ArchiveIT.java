package io.weir.it.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import io.weir.testing.Child;
import io.weir.testing.DocaDouble;
import io.weir.testing.MavenRepository;
import io.weir.testing.Project;
import io.weir.testing.Tap;
import io.weir.testing.Tool;
import io.weir.testing.Weir;
import io.weir.testing.otlp.OtlpReceiver;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ArchiveIT {
  @TempDir static Path folder;
  private static Path home;
  private static Path weir;

  @BeforeAll
  static void unpackAndLink() throws Exception {
    String name = "weir-" + MavenRepository.version();
    Path archive = Project.file("cli/target/" + name + ".tar.gz");
    Path opt = Files.createDirectory(folder.resolve("my programs"));
    Shell.run(Child.command("tar", "-xzf", archive.toString(), "-C", opt.toString()));
    home = opt.resolve(name);
    // An absolute link to a relative one, through a linked folder, as package managers make them.
    Files.createSymbolicLink(opt.resolve("current"), Path.of(name));
    Path relative = Files.createSymbolicLink(opt.resolve("weir"), Path.of("current/bin/weir"));
    weir = Files.createSymbolicLink(folder.resolve("weir"), relative);
  }

  @Test
  void runsDemoAndCollect() throws Exception {
    Shell.assertDemoAndCollectWork(weir, folder.resolve("work"));
  }

  @Test
  void jvmGuideLeadsToItsStuckTransfer() throws Exception {
    new Guides(home).assertJvmEngineIsFoundStuck(/* isArchive= */ true);
  }

  @Test
  void nixlGuideLeadsToItsPausedPrefill() throws Exception {
    Tap.library();
    new Guides(home).assertPausedPrefillIsNamed();
    new Guides(home).assertOwnEngineIsTapped(folder.resolve("engine"));
  }

  @Test
  void knowsItsVersion() throws Exception {
    assertThat(Shell.run(Weir.command(weir, "--version")))
        .isEqualTo("weir " + MavenRepository.version() + "\n");
  }

  @Test
  void findsEachExporterInItsOwnPluginFolder() throws Exception {
    try (Child exporters = Child.start(Weir.command(weir, "exporters"))) {
      assertThat(exporters.awaitExit()).isZero();
      assertThat(exporters.err()).isEmpty();
      assertThat(exporters.out())
          .contains("prometheus_mp", "buffer")
          .contains(
              Stream.of("prometheus", "otlp", "doca", "log", "webhook", "history")
                  .map(plugin -> home.getFileName() + "/plugins/" + plugin)
                  .toList());
    }
  }

  @Test
  void libHoldsNoExportersLibraryAndNothingHoldsATestLibrary() throws IOException {
    List<String> lib = jars("lib");
    List<String> plugins = jars("plugins");

    assertThat(lib).anyMatch(jar -> jar.startsWith("jna-"));
    assertThat(lib).noneMatch(jar -> jar.matches(".*(prometheus|opentelemetry).*"));
    assertThat(Stream.concat(lib.stream(), plugins.stream()))
        .noneMatch(jar -> jar.matches(".*(junit|assertj|awaitility|test|jazzer).*"));
  }

  @Test
  void noticesNameEveryLibraryAndNoOther() throws IOException {
    String notices = Files.readString(home.resolve("notices/libraries.txt"));
    Stream<String> named =
        Pattern.compile("(?m)^[\\w.]+:(\\S+):(\\S+)$")
            .matcher(notices)
            .results()
            .map(library -> library.group(1) + "-" + library.group(2) + ".jar");

    assertThat(Stream.concat(jars("lib").stream(), jars("plugins").stream()))
        .filteredOn(file -> file.endsWith(".jar") && !file.startsWith("weir-"))
        .hasSameElementsAs(named.toList());
    assertThat(notices).doesNotContain("Unknown license");
    assertThat(home.resolve("notices/META-INF/AL2.0")).content().contains("Apache License");
  }

  @Test
  void jnaIsShippedOnce() throws IOException {
    try (Stream<Path> files = Files.walk(home)) {
      assertThat(files.filter(file -> file.getFileName().toString().startsWith("jna-")))
          .allMatch(Files::exists)
          .filteredOn(file -> !Files.isSymbolicLink(file))
          .hasSize(1);
    }
  }

  @Test
  void pluginsRunInAnApplicationThatHasOnlyTheCore(@TempDir Path work) throws Exception {
    String version = MavenRepository.version();
    String classPath =
        "lib/weir-spi-%1$s.jar:lib/weir-findings-%1$s.jar:lib/weir-core-%1$s.jar"
            .formatted(version);
    List<String> exporters =
        List.of("prometheus", "prometheus_mp", "buffer", "otlp", "doca", "log");
    try (var otlp = OtlpReceiver.start(OtlpReceiver.Protocol.HTTP)) {
      ProcessBuilder command =
          Child.command(
              Path.of(System.getProperty("java.home"), "bin/java").toString(),
              "-Dweir.plugin.dir=plugins",
              "-Dweir.exporter=" + String.join(",", exporters),
              "-Dweir.dir=" + work,
              "-Dweir.multiproc.dir=" + work.resolve("stores"),
              "-Dweir.prometheus.port=0",
              "-Dweir.prometheus.local=yes",
              "-Dweir.start.timeout=2m",
              "-Dweir.close.timeout=2m");
      DocaDouble.settings()
          .forEach((name, it) -> command.command().add("-Dweir." + name + "=" + it));
      Path probe = Project.file("it-tests/src/test/projects/Probe.java");
      command.command().addAll(List.of("-cp", classPath, probe.toString()));
      command.environment().putAll(otlp.environment());

      try (Child application = Child.start(command.directory(home.toFile()))) {
        application.awaitOutput("serving");

        assertThat(application.out())
            .contains(exporters.stream().map(name -> "exporter " + name + " RUNNING").toList());
        assertThat(application.err()).doesNotContain("Skipping");
        assertThat(otlp.scrape().value("agent_tx_bytes_total")).isEqualTo(4096);
        String metrics = application.awaitOutput("exporter prometheus RUNNING (\\S+)").group(1);
        assertThat(URI.create(metrics).resolve("/transfers").toURL().openStream()).hasContent("[]");
      }
    }
  }

  @Test
  void manualsLinksHoldAndTheExampleCanRun() throws IOException {
    Pattern link = Pattern.compile("]\\((?!https?:)([^)#]+)");
    try (Stream<Path> files = Files.walk(home)) {
      for (Path page : files.filter(file -> file.toString().endsWith(".md")).toList()) {
        link.matcher(Files.readString(page))
            .results()
            .forEach(found -> assertThat(page.resolveSibling(found.group(1))).exists());
      }
    }
    assertThat(home.resolve("examples/nixl/run")).isExecutable();
    assertThat(home.resolve("examples/netty/target")).doesNotExist();
  }

  @Test
  void carriesTheTap() throws Exception {
    assertThat(home.resolve("lib/libweir_tap.so")).hasSameBinaryContentAs(Tap.library());
    assertThat(home.resolve("lib/libweir_tap_ucx.so")).hasSameBinaryContentAs(Tap.transports());
    assertThat(Files.getPosixFilePermissions(home.resolve("lib/libweir_tap.so")))
        .isEqualTo(PosixFilePermissions.fromString("r-xr-xr-x"));
    assertThat(home.resolve("lib/weir-run")).isExecutable();
    assertThat(home.resolve("examples/vllm/run")).isExecutable();
  }

  @Test
  void copyOfTheTapToAFolderOfAnotherUserSaysWhatToDo(@TempDir Path theirs) throws Exception {
    Tap.library();
    Files.setPosixFilePermissions(theirs, PosixFilePermissions.fromString("r-xr-xr-x"));
    ProcessBuilder command = Weir.command(weir, "tap", "--copy-to", theirs.toString());
    if (Files.isWritable(theirs)) {
      String setpriv = Tool.SETPRIV.require().toString();
      command
          .command()
          .addAll(0, List.of(setpriv, "--bounding-set=-dac_override", "--inh-caps=-dac_override"));
    }

    assertThat(Shell.refusal(command))
        .contains("Cannot copy the tap to " + theirs + ":", "folder's owner", "--user");
  }

  @Test
  void bashCompletesCommandsAndOptions() throws Exception {
    assertThat(complete("weir co")).contains("collect", "completion").doesNotContain("demo");
    assertThat(complete("weir top --o")).containsExactly("--once");
  }

  private static List<String> complete(String line) throws Exception {
    String script =
        """
        eval "$("$0" completion)"
        COMP_LINE=$1 COMP_WORDS=($1)
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _complete_weir
        printf '%s\\n' "${COMPREPLY[@]}"
        """;
    return Shell.run(Weir.command(Path.of("bash"), "-c", script, weir.toString(), line))
        .lines()
        .toList();
  }

  private static List<String> jars(String under) throws IOException {
    try (Stream<Path> files = Files.walk(home.resolve(under))) {
      return files.filter(Files::isRegularFile).map(jar -> jar.getFileName().toString()).toList();
    }
  }
}
