package io.weir.testing;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A local Maven repository of a test's own, for building projects that depend on Weir.
 *
 * <p>Only the group {@code io.weir} is private. Every other folder links to the user's repository,
 * so that libraries and plugins are downloaded once, with the user's settings. Install nothing of
 * another group through it.
 */
public final class MavenRepository {
  private final Path folder;

  private MavenRepository(Path folder) {
    this.folder = folder;
  }

  /** Creates one in a new folder, with none of Weir's artifacts. */
  public static MavenRepository empty(Path folder) throws IOException {
    Path usual = Path.of(System.getProperty("user.home"), ".m2", "repository");
    Path shared = Path.of(System.getProperty("localRepository", usual.toString()));
    Files.createDirectories(folder.resolve("io/weir"));
    linkWhatIsMissing(folder, shared);
    linkWhatIsMissing(folder.resolve("io"), shared.resolve("io"));
    return new MavenRepository(folder);
  }

  /** Creates one that holds what {@code mvn install} would publish of the build under test. */
  public static MavenRepository withWeir(Path folder) throws IOException {
    MavenRepository repository = empty(folder);
    Path parent = Project.file("pom.xml");
    repository.add("weir-parent", "pom", parent);
    for (String module : elements(parent, "module")) {
      Path pom = Project.file(module).resolve("pom.xml");
      Path target = pom.resolveSibling("target");
      // The first is the parent's.
      String artifact = elements(pom, "artifactId").get(1);
      if (elements(pom, "unpublished").contains("true")) {
        continue;
      }
      if (elements(pom, "packaging").contains("pom")) {
        repository.add(artifact, "pom", target.resolve("published-pom.xml"));
      } else {
        repository.add(artifact, "pom", pom);
        repository.add(artifact, "jar", target.resolve(artifact + "-" + version() + ".jar"));
      }
    }
    return repository;
  }

  /** Returns the version of the build under test. */
  public static String version() throws IOException {
    return elements(Project.file("pom.xml"), "version").get(0);
  }

  /** Returns the names of the artifacts of Weir that it holds, sorted. */
  public List<String> artifacts() throws IOException {
    try (Stream<Path> artifacts = Files.list(folder.resolve("io/weir"))) {
      return artifacts.map(path -> path.getFileName().toString()).sorted().toList();
    }
  }

  /** Returns where one of Weir's artifacts belongs; the extension is {@code jar} or {@code pom}. */
  public Path file(String artifact, String extension) throws IOException {
    String name = artifact + "-" + version() + "." + extension;
    return folder.resolve(Path.of("io", "weir", artifact, version(), name));
  }

  /** Returns a command that runs Maven in a project's folder, on this repository and this JDK. */
  public ProcessBuilder command(Path project, String... arguments) {
    ProcessBuilder command = Child.command("mvn", "-B", "-ntp", "-Dmaven.repo.local=" + folder);
    command.command().addAll(List.of(arguments));
    command.environment().put("JAVA_HOME", System.getProperty("java.home"));
    // These builds are short, so the optimising compiler would only compete with them.
    String flags = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1";
    command.environment().putIfAbsent("MAVEN_OPTS", flags);
    return command.directory(project.toFile());
  }

  /** Runs {@link #command}, fails unless it succeeds, and returns what it printed. */
  public String mvn(Path project, String... arguments) throws IOException, InterruptedException {
    try (Child maven = Child.start(command(project, arguments))) {
      if (maven.awaitExit() != 0) {
        throw new AssertionError("Maven failed in " + project + ":\n" + maven);
      }
      return maven.toString();
    }
  }

  private void add(String artifact, String extension, Path built) throws IOException {
    Path file = file(artifact, extension);
    Files.createDirectories(file.getParent());
    Files.copy(built, file);
  }

  private static void linkWhatIsMissing(Path folder, Path shared) throws IOException {
    if (!Files.isDirectory(shared)) {
      return;
    }
    try (Stream<Path> groups = Files.list(shared)) {
      for (Path group : groups.filter(Files::isDirectory).toList()) {
        Path link = folder.resolve(group.getFileName());
        if (!Files.exists(link) && !link.getFileName().toString().startsWith(".")) {
          Files.createSymbolicLink(link, group.toAbsolutePath());
        }
      }
    }
  }

  private static List<String> elements(Path pom, String name) throws IOException {
    return Pattern.compile("<" + name + ">([^<]*)<")
        .matcher(Files.readString(pom))
        .results()
        .map(match -> match.group(1))
        .toList();
  }
}
