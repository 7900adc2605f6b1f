package io.weir.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import picocli.CommandLine.ExitCode;

/**
 * The process of {@code bin/weir-run}, which started this JVM. It waits for one line, and then
 * becomes the user's command.
 */
final class Launcher {
  static final String VARIABLE = "WEIR_RUN_PID";

  private static final AtomicBoolean ANSWERED = new AtomicBoolean();

  private final long pid;
  private final Optional<ProcessHandle> process;

  private Launcher(long pid) {
    this.pid = pid;
    this.process = ProcessHandle.of(pid);
  }

  static Optional<Launcher> find() {
    return Optional.ofNullable(System.getenv(VARIABLE))
        .map(pid -> new Launcher(Long.parseLong(pid)));
  }

  /** Has it exit too after help or wrong usage, unless it has gone on. No failure stops it. */
  static void exiting(int code) {
    if (code != ExitCode.SOFTWARE) {
      find().ifPresent(launcher -> launcher.answer("exit " + code));
    }
  }

  /** Lets the command start, with its tap writing to this folder. Later calls do nothing. */
  void release(Path folder) {
    answer("folder " + folder);
  }

  /** Returns whether the command ended in time. */
  boolean awaitEnd(long nanos) throws InterruptedException {
    long start = System.nanoTime();
    while (!hasEnded()) {
      if (System.nanoTime() - start >= nanos) {
        return false;
      }
      Thread.sleep(100);
    }
    return true;
  }

  /**
   * A zombie has ended, though to the JDK it lives. Its parent may not reap it until we have closed
   * the standard error that we share.
   */
  private boolean hasEnded() {
    if (!process.map(ProcessHandle::isAlive).orElse(false)) {
      return true;
    }
    try {
      return Files.readAllLines(Path.of("/proc/" + pid + "/status"), ISO_8859_1)
          .containsAll(List.of("State:\tZ (zombie)", "Threads:\t1"));
    } catch (IOException hiddenOrJustGone) {
      return false;
    }
  }

  @SuppressWarnings("EmptyCatch")
  private void answer(String line) {
    try {
      if (!ANSWERED.getAndSet(true)) {
        Files.writeString(Path.of("/dev/fd/3"), line + "\n");
      }
    } catch (IOException e) {
      // It has stopped waiting, and has said so.
    }
  }
}
