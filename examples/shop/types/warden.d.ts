// warden supplies this module when it loads the config, and checks the keys itself.
declare module "warden/config" {
  export function defineConfig<Config extends object>(config: Config): Config;
}
