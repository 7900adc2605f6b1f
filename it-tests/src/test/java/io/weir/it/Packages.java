package io.weir.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.weir.testing.Child;
import io.weir.testing.MavenRepository;
import io.weir.testing.Project;
import java.io.File;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What {@code bin/package} makes of the last build. Where this machine cannot make it, asking for
 * it skips the calling test, or fails it under CI=true.
 */
public final class Packages {
  private static final int UNSUPPORTED = 69;
  private static final Path VENV = Project.file("it-tests/target/venv");
  private static final Path PROGRAMS = VENV.resolve("programs");

  private static boolean installed;

  private Packages() {}

  public static Path wheel() throws IOException {
    return made("weir_telemetry-" + MavenRepository.version() + "-py3-none-manylinux_");
  }

  /** Unpacks the archive that has a runtime, and returns its home. */
  public static Path unpackArchive(Path folder) throws IOException {
    String name = "weir-" + MavenRepository.version();
    run(Child.command("tar", "-xzf", made(name + "-linux-").toString(), "-C", folder.toString()));
    return folder.resolve(name);
  }

  /**
   * Returns the command of the wheel, which this JVM has installed in a new virtual environment.
   */
  public static synchronized Path installedWeir() throws IOException {
    if (!installed) {
      String wheel = wheel().toString();
      run(Child.command("python3", "-m", "venv", "--clear", "--without-pip", VENV.toString()));
      run(
          Child.command(
              "python3", "-m", "pip", "--python=" + VENV, "install", "--no-index", wheel));
      linkAllButJava();
      installed = true;
    }
    return VENV.resolve("bin/weir");
  }

  /** Returns a command for {@link Child#start} that runs the wheel's command, with no Java. */
  public static ProcessBuilder weir(String... arguments) throws IOException {
    ProcessBuilder command = Child.command(installedWeir().toString());
    command.command().addAll(List.of(arguments));
    return withoutJava(command);
  }

  /** Leaves a command every program on the PATH but Java, and no JAVA_HOME. */
  public static ProcessBuilder withoutJava(ProcessBuilder command) throws IOException {
    installedWeir();
    command.environment().remove("JAVA_HOME");
    command.environment().put("PATH", PROGRAMS.toString());
    return command;
  }

  private static void linkAllButJava() throws IOException {
    Files.createDirectory(PROGRAMS);
    for (String folder : System.getenv("PATH").split(File.pathSeparator, -1)) {
      for (File program : Objects.requireNonNullElse(new File(folder).listFiles(), new File[0])) {
        String name = program.getName();
        if (name.matches("(?!java)\\p{Graph}+")
            && Files.notExists(PROGRAMS.resolve(name), LinkOption.NOFOLLOW_LINKS)) {
          Files.createSymbolicLink(PROGRAMS.resolve(name), program.toPath().toAbsolutePath());
        }
      }
    }
  }

  private static synchronized Path made(String prefix) throws IOException {
    if (current(prefix).isEmpty()) {
      ProcessBuilder command = Child.command(Project.file("bin/package").toString());
      command.environment().put("SKIP_BUILD", "1");
      run(command);
    }
    return current(prefix).orElseThrow();
  }

  private static Optional<Path> current(String prefix) throws IOException {
    Path archive = Project.file("cli/target/weir-" + MavenRepository.version() + ".tar.gz");
    try (Stream<Path> files = Files.list(Files.createDirectories(Project.file("dist")))) {
      return files
          .filter(file -> file.getFileName().toString().startsWith(prefix))
          .filter(file -> file.toFile().lastModified() >= archive.toFile().lastModified())
          .findFirst();
    }
  }

  private static void run(ProcessBuilder command) throws IOException {
    try (Child child = Child.start(command)) {
      int status = child.awaitExit();
      assumeFalse(status == UNSUPPORTED && !"true".equals(System.getenv("CI")), child::err);
      assertThat(status).as("%s: %s", command.command(), child).isZero();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException();
    }
  }
}
