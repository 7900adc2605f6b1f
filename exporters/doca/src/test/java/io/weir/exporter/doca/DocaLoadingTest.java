package io.weir.exporter.doca;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.weir.testing.Child;
import io.weir.testing.DocaDouble;
import io.weir.testkit.FakeAgent;
import io.weir.testkit.FakeContext;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

class DocaLoadingTest {
  private static final String FILE = "libdoca_telemetry_exporter.so";

  @TempDir Path folder;

  @Test
  void absentLibraryIsNamed() {
    assertRefused(folder.resolve("absent.so"), "absent.so", "doca.library");
    assertRefused(folder, folder.toString(), FILE);
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void fileThatIsNoLibraryGetsTheLinkersReason() throws Exception {
    Path file = Files.writeString(folder.resolve(FILE), "Not a library. ".repeat(100));

    assertRefused(file, "invalid ELF header", "LD_LIBRARY_PATH");
  }

  @Test
  void missingFunctionIsNamed() {
    assertRefused(
        DocaDouble.release("3.2.0"), "doca_telemetry_exporter_metrics_add_counter", "3.3 or later");
  }

  @Test
  void oldReleaseIsNamed() {
    assertRefused(DocaDouble.release("3.2.1"), "from DOCA 3.2.1", "3.3 or later");
  }

  @Test
  void folderMayHoldAVersionedName() throws Exception {
    Files.createSymbolicLink(folder.resolve(FILE + ".3"), DocaDouble.release("3.6.0"));

    assertThat(new DocaProvider().unavailableReason(context(folder).settings())).isEmpty();
  }

  @Test
  void libraryPathIsSearched() throws Exception {
    ProcessBuilder command = Child.java(List.of(), Probe.class, "");
    command
        .environment()
        .put("LD_LIBRARY_PATH", DocaDouble.release("3.2.1").getParent().toString());

    assertThat(output(command)).contains("from DOCA 3.2.1");
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void linkersFoldersMayHoldOnlyAVersionedName() throws Exception {
    // JNA fills this property from ldconfig, whose cache a test may not change.
    String flag = "-Djna.platform.library.path=" + folder;
    Path library = DocaDouble.release("3.2.1");
    assumeTrue(probe(flag, Path.of("")).contains("Cannot find " + FILE), "DOCA is installed");

    Path versioned = Files.writeString(folder.resolve(FILE + ".2"), "Not a library. ".repeat(100));
    assertThat(probe(flag, Path.of(""))).contains("Cannot load", "invalid ELF header");

    Files.copy(library, versioned, StandardCopyOption.REPLACE_EXISTING);
    assertThat(probe(flag, Path.of(""))).contains("from DOCA 3.2.1");
  }

  @Test
  void jnaIsNotLoadedForALibraryThatIsNotThere() throws Exception {
    String output = probe("-verbose:class", folder);

    assertThat(output).contains("Found no library", DocaProvider.class.getName());
    assertThat(output).doesNotContain("com.sun.jna.Native ");
  }

  @Test
  void unusableTempFolderGetsTheRemedyEachTime() throws Exception {
    Path notAFolder = Files.createFile(folder.resolve("file"));

    assertSaidTwice(probe("-Djna.tmpdir=" + notAFolder, DocaDouble.library()), "-Djna.tmpdir");
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void noexecTempFolderGetsTheRemedyEachTime() throws Exception {
    assumeTrue(
        Files.readAllLines(Path.of("/proc/mounts")).stream()
            .filter(mount -> mount.contains(" /dev/shm "))
            .reduce("", (covered, top) -> top)
            .contains("noexec"),
        "/dev/shm is not mounted noexec");
    Path noexec = Files.createTempDirectory(Path.of("/dev/shm"), "weir-test");
    try {
      assertSaidTwice(probe("-Djna.tmpdir=" + noexec, DocaDouble.library()), "noexec");
    } finally {
      try (var left = Files.list(noexec)) {
        left.forEach(file -> file.toFile().delete());
      }
      Files.delete(noexec);
    }
  }

  @Test
  @EnabledForJreRange(minVersion = 24)
  void deniedNativeAccessGetsTheRemedyEachTime() throws Exception {
    assertSaidTwice(
        probe("--illegal-native-access=deny", DocaDouble.library()),
        "--enable-native-access=ALL-UNNAMED");
  }

  private static void assertSaidTwice(String output, String remedy) {
    List<String> lines = output.lines().toList();
    assertThat(lines).hasSize(2).containsOnly(lines.get(0));
    assertThat(lines.get(0)).contains("Cannot load JNA", remedy);
  }

  private static void assertRefused(Path library, String... words) {
    var provider = new DocaProvider();
    FakeContext context = context(library);
    String reason = provider.unavailableReason(context.settings()).orElseThrow();

    assertThat(reason).contains(words).hasLineCount(1);
    assertThatIOException().isThrownBy(() -> provider.create(context)).withMessage(reason);
  }

  private static FakeContext context(Object library) {
    return new FakeContext(new FakeAgent("agent"))
        .set("doca.library", library.toString())
        .set("doca.prometheus.port", "0")
        .set("doca.prometheus.local", "yes");
  }

  private static String probe(String flag, Path library) throws Exception {
    return output(Child.java(List.of(flag), Probe.class, library.toString()));
  }

  private static String output(ProcessBuilder command) throws Exception {
    try (Child child = Child.start(command)) {
      assertThat(child.awaitExit()).as("%s", child).isZero();
      return child.out();
    }
  }

  /** Asks twice whether the exporter can run. */
  static final class Probe {
    public static void main(String[] arguments) {
      for (int i = 0; i < 2; i++) {
        System.out.println(
            new DocaProvider().unavailableReason(context(arguments[0]).settings()).orElse("ready"));
      }
    }
  }
}
