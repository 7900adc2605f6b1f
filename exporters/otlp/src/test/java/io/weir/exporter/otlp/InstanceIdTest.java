package io.weir.exporter.otlp;

import static org.assertj.core.api.Assertions.assertThat;

import io.weir.spi.Exporter;
import io.weir.spi.ExporterProvider;
import io.weir.testing.otlp.OtlpReceiver.Protocol;
import java.net.URL;
import java.net.URLClassLoader;
import org.junit.jupiter.api.Test;

class InstanceIdTest {
  @Test
  void pluginThatIsLoadedAgainSendsUnderTheSameId() throws Exception {
    try (var rig = new Rig(Protocol.HTTP);
        var loader = new SecondCopy()) {
      rig.send(10);
      var first = Rig.resource(rig.lastRequest());
      Object provider =
          loader.loadClass(OtlpProvider.class.getName()).getConstructor().newInstance();

      try (Exporter successor = ((ExporterProvider) provider).create(rig.context)) {
        successor.export(rig.agent.snapshot());
      }

      assertThat(Rig.resource(rig.lastRequest()))
          .containsKey("service.instance.id")
          .isEqualTo(first);
    }
  }

  /** Defines the exporter's classes anew, as the loader of a replaced plugin does. */
  private static final class SecondCopy extends URLClassLoader {
    SecondCopy() {
      super(
          new URL[] {OtlpProvider.class.getProtectionDomain().getCodeSource().getLocation()},
          OtlpProvider.class.getClassLoader());
    }

    @Override
    protected synchronized Class<?> loadClass(String name, boolean resolve)
        throws ClassNotFoundException {
      if (!name.startsWith(OtlpProvider.class.getPackageName())) {
        return super.loadClass(name, resolve);
      }
      Class<?> loaded = findLoadedClass(name);
      return loaded != null ? loaded : findClass(name);
    }
  }
}
