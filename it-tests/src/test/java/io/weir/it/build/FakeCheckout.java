package io.weir.it.build;

import static java.nio.file.StandardCopyOption.COPY_ATTRIBUTES;
import static org.awaitility.Awaitility.await;

import io.weir.testing.Child;
import io.weir.testing.Project;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** A checkout that holds the real scripts of {@code bin/check}, and whatever a test adds. */
final class FakeCheckout {
  private final Path root;
  private final Path notes;
  private final StringBuilder list = new StringBuilder();
  private final StringBuilder cases = new StringBuilder();

  FakeCheckout(Path folder) throws IOException {
    root = folder.resolve("a checkout");
    notes = Files.createDirectories(folder.resolve("notes"));
    copy("bin/check", "bin/check.d/supervise", "bin/check.d/leaves", "bin/check.d/digest.awk");
  }

  void copy(String... realFiles) throws IOException {
    for (String name : realFiles) {
      Files.createDirectories(file(name).getParent());
      Files.copy(Project.file(name), file(name), COPY_ATTRIBUTES);
    }
  }

  Path file(String relative) {
    return root.resolve(relative);
  }

  void script(String relative, String body) throws IOException {
    Path script = file(relative);
    Files.createDirectories(script.getParent());
    Files.writeString(script, "#!/usr/bin/env bash\n" + body + "\n");
    Files.setPosixFilePermissions(script, PosixFilePermissions.fromString("rwxr-xr-x"));
  }

  FakeCheckout leaf(String name, String body) throws IOException {
    return leaf(name, "300", body);
  }

  /**
   * Adds a leaf; the first replaces the real ones. A body may write a note in {@code $NOTES}, and
   * wait for one with {@code await NAME}.
   *
   * @param terms the rest of its line in the list: its limit in seconds, and how it shares the
   *     cores
   */
  FakeCheckout leaf(String name, String terms, String body) throws IOException {
    list.append(name).append(' ').append(terms).append('\n');
    cases.append(name).append(") ").append(body).append("\n;;\n");
    script(
        "bin/check.d/leaves",
        """
        await() { until [ -e "$NOTES/$1" ]; do sleep 0.1; done; }
        case $1 in
        '') printf '%s' ;;
        %s
        esac"""
            .formatted(list, cases));
    return this;
  }

  ProcessBuilder command(String script, String... arguments) {
    ProcessBuilder command = Child.command(file(script).toString());
    command.command().addAll(List.of(arguments));
    command.environment().keySet().removeAll(List.of("CI", "LEAF_JOBS", "NEWEST_JAVA_HOME"));
    command.environment().put("LEAF_SLOTS", "2");
    command.environment().put("NOTES", notes.toString());
    return command;
  }

  Child check(Map<String, String> environment) throws IOException {
    ProcessBuilder command = command("bin/check");
    command.environment().putAll(environment);
    return Child.start(command);
  }

  Child check() throws IOException {
    return check(Map.of());
  }

  Path note(String name) {
    return notes.resolve(name);
  }

  /** Waits until a leaf has written a whole line to a note, and returns it. */
  String awaitNote(String name) throws IOException {
    await()
        .atMost(Duration.ofMinutes(2))
        .until(() -> Files.exists(note(name)) && Files.readString(note(name)).endsWith("\n"));
    return Files.readString(note(name)).strip();
  }

  /** Returns whether the process whose id is in a note still runs. A zombie does not. */
  boolean isRunning(String note) throws IOException, InterruptedException {
    try (Child ps = Child.start(Child.command("ps", "-o", "stat=", "-p", awaitNote(note)))) {
      return ps.awaitExit() == 0 && !ps.out().strip().startsWith("Z");
    }
  }

  void awaitEnd(String note) {
    await().atMost(Duration.ofMinutes(1)).until(() -> !isRunning(note));
  }
}
