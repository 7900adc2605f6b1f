package io.weir.jna;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.jna.Native;
import io.weir.testing.Child;
import java.io.Closeable;
import java.lang.ref.WeakReference;
import java.lang.reflect.Field;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Applications that bring their own JNA, take a lock and are undeployed. JNA's cleaner thread ends
 * 30 s after it has nothing to watch. {@code -Dredeploy.full} waits for that, with 50 applications.
 */
class RedeployTest {
  @Test
  void undeployedApplicationsLeaveNoLoaderAndNoThread(@TempDir Path folder) throws Exception {
    List<String> flags = List.of("-Dfull=" + (System.getProperty("redeploy.full") != null));

    try (Child server = Child.start(Child.java(flags, Server.class, folder.toString()))) {
      assertThat(server.awaitExit()).as("%s", server).isZero();
      assertThat(server.out()).contains("loaders: 0, cleaners: 0");
    }
  }

  static final class Server {
    private static final boolean FULL = Boolean.getBoolean("full");

    public static void main(String[] arguments) throws Exception {
      List<WeakReference<ClassLoader>> loaders = new ArrayList<>();
      for (int i = 0; i < (FULL ? 50 : 3); i++) {
        loaders.add(deploy(Path.of(arguments[0])));
      }
      if (!FULL) {
        cleaners().forEach(Thread::interrupt);
      }
      Awaitility.await()
          .atMost(Duration.ofMinutes(2))
          .pollInSameThread()
          .until(
              () -> {
                System.gc();
                long left = loaders.stream().filter(loader -> !loader.refersTo(null)).count();
                System.out.println("loaders: " + left + ", cleaners: " + cleaners().count());
                return left == 0;
              });
    }

    private static WeakReference<ClassLoader> deploy(Path folder) throws Exception {
      URL[] jars =
          Stream.of(Flock.class, Native.class)
              .map(type -> type.getProtectionDomain().getCodeSource().getLocation())
              .toArray(URL[]::new);
      try (var loader = new URLClassLoader(jars, ClassLoader.getPlatformClassLoader())) {
        Class<?> flock = loader.loadClass(Flock.class.getName());
        var lock = (Optional<?>) flock.getMethod("tryLock", Path.class).invoke(null, folder);
        ((Closeable) lock.orElseThrow()).close();

        Class<?> cleaner = loader.loadClass("com.sun.jna.internal.Cleaner");
        Field watched = cleaner.getDeclaredField("firstCleanable");
        watched.setAccessible(true);
        assertThat(watched.get(cleaner.getMethod("getCleaner").invoke(null)))
            .as("what keeps JNA's cleaner running")
            .isNull();
        return new WeakReference<>(loader);
      }
    }

    private static Stream<Thread> cleaners() {
      return Thread.getAllStackTraces().keySet().stream()
          .filter(thread -> thread.getName().equals("JNA Cleaner"));
    }
  }
}
