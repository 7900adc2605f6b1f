package io.weir.it.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import io.weir.testing.Child;
import io.weir.testing.Manual;
import io.weir.testing.MavenRepository;
import io.weir.testing.Project;
import io.weir.testing.Tap;
import io.weir.testing.Tool;
import io.weir.testing.Weir;
import java.lang.module.ModuleFinder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A fresh clone of the sources under test, committed or not. */
class CloneIT {
  @TempDir static Path folder;
  private static Path clone;
  private static Path weir;

  @BeforeAll
  static void cloneAndRunOnce() throws Exception {
    Path origin = Shell.copySources(Project.file(""), folder.resolve("origin"));
    clone = folder.resolve("my clone");
    git(origin, "init");
    git(origin, "add", "--all");
    git(origin, "-c", "user.name=Test", "-c", "user.email=test@localhost", "commit", "-m", "All");
    git(folder, "clone", origin.toUri().toString(), clone.toString());
    weir = Files.createSymbolicLink(folder.resolve("weir"), Path.of("my clone/bin/weir"));

    try (Child first = Child.start(Weir.command(weir, "--version").directory(folder.toFile()))) {
      assertThat(first.awaitExit()).as("%s", first).isZero();
      assertThat(first.out()).isEqualTo("weir " + MavenRepository.version() + "\n");
      assertThat(first.err()).startsWith("weir: Building.");
    }
    // What Maven does not build, it downloads nothing for.
    for (String engine : new String[] {"spark", "spring-boot", "grpc", "aws"}) {
      assertThat(clone.resolve("engines/" + engine + "/target")).doesNotExist();
    }
  }

  @Test
  void runsDemoAndCollectWithoutBuildingAgain() throws Exception {
    try (Child again = Child.start(Weir.command(weir, "--version"))) {
      assertThat(again.awaitExit()).isZero();
      assertThat(again.err()).isEmpty();
    }
    Shell.assertDemoAndCollectWork(weir, folder.resolve("work"));

    assertThat(git(clone, "status", "--porcelain")).isEmpty();
  }

  @Test
  void readmesDemoPasses() throws Exception {
    String typed = Manual.blocks("README.md", "sh").get(1).lines().findFirst().orElseThrow();
    ProcessBuilder demo = Weir.command(Path.of("sh"), "-c", typed).directory(clone.toFile());
    demo.environment().put("WEIR_PROMETHEUS_PORT", "0");

    assertThat(Shell.run(demo)).contains("Exact: ");
  }

  @Test
  void jvmGuideLeadsToItsStuckTransfer() throws Exception {
    new Guides(clone).assertJvmEngineIsFoundStuck(/* isArchive= */ false);
  }

  @Test
  void nixlGuideLeadsToItsPausedPrefill() throws Exception {
    Tap.library();
    new Guides(clone).assertPausedPrefillIsNamed();
  }

  @Test
  void installsJustTheLibrariesOfTheBomEachWithAModuleName() throws Exception {
    MavenRepository repository = MavenRepository.empty(folder.resolve("repository"));

    repository.mvn(clone, "-Dquick", "-Dmaven.test.skip", "install");

    List<String> libraries = new ArrayList<>(repository.artifacts());
    assertThat(libraries.removeAll(List.of("weir-parent", "weir-bom"))).isTrue();
    String bom = Files.readString(repository.file("weir-bom", "pom"));
    assertThat(Pattern.compile("<artifactId>(.*)<").matcher(bom).results().skip(1))
        .extracting(artifact -> artifact.group(1))
        .containsExactlyInAnyOrderElementsOf(libraries);
    assertThat(bom).doesNotContain("<parent>");
    var modules = new ArrayList<String>();
    for (String library : libraries) {
      modules.add(moduleName(repository.file(library, "jar")));
    }
    assertThat(modules).doesNotHaveDuplicates().allMatch(name -> name.startsWith("io.weir."));
  }

  private static String moduleName(Path jar) {
    return ModuleFinder.of(jar).findAll().iterator().next().descriptor().name();
  }

  private static String git(Path in, String... arguments) throws Exception {
    ProcessBuilder git = Child.command(Tool.GIT.require().toString());
    git.command().addAll(List.of(arguments));
    // Neither the user's hooks and signing key, nor a repository that a calling hook has named.
    git.environment().keySet().removeIf(name -> name.startsWith("GIT_"));
    git.environment().put("GIT_CONFIG_GLOBAL", "/dev/null");
    return Shell.run(git.directory(in.toFile()));
  }
}
