package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"warden/affected"
	"warden/config"
	"warden/internal/gate"
	"warden/internal/git"
	"warden/internal/runner"
)

func prepare(opts Options, platform string, flows []affected.Flow) (*gate.Gate, error) {
	cfg, suite := opts.Select.Config, opts.Select.Suite
	run := suite.RunOn(platform)
	opts.Override(&run)
	if len(run.Runner) == 0 {
		return nil, errors.New("runner is not set; it is the command that runs one flow, such as\n" +
			`  runner: ["maestro", "--device", "{udid}", "test", "{flowPath}"]`)
	}
	argv, err := runner.NewArgv(run.Runner)
	if err != nil {
		return nil, fmt.Errorf("runner: %w", err)
	}
	repo, _ := git.Root(cfg.Dir)
	plan := gate.Plan{
		Suite: suite.Name, Platform: platform, Run: run, Runner: argv, Root: cfg.Dir, Dir: cfg.Dir,
		Adopt: opts.Adopt, KeepUp: opts.KeepUp, Label: "e2e " + suite.Name, Repo: cmp.Or(repo, cfg.Dir),
	}
	if err := useProject(&plan, cfg); err != nil {
		return nil, err
	}
	for _, flow := range flows {
		job := gate.Job{
			ID: flow.ID, Path: fromConfig(cfg, flow.Path), Required: flow.Required,
			Timeout: cmp.Or(flow.Timeout, run.Timeout), Retry: run.Retry, Order: flow.Order, StopOnFailure: flow.StopOnFailure,
		}
		if flow.Retry != nil {
			job.Retry = *flow.Retry
		}
		plan.Jobs = append(plan.Jobs, job)
	}
	return gate.Prepare(plan)
}

// useProject sets the folder that commands run in, and the apps to install.
func useProject(plan *gate.Plan, cfg *config.Config) error {
	install := plan.Run.App && plan.Platform != "web"
	if plan.Run.Project == "" && !install {
		return nil
	}
	project, err := cfg.Project(plan.Run.Project)
	if err != nil {
		return err
	}
	if plan.Run.Project != "" {
		plan.Dir = fromConfig(cfg, project.Root)
	}
	if !install {
		return nil
	}
	apps := project.App.IOS
	if plan.Platform == "android" {
		apps = project.App.Android
	}
	if len(apps) == 0 {
		return fmt.Errorf("app is true, but project %q has no app.%s; set it to the path of the built app", project.Name, plan.Platform)
	}
	for _, app := range apps {
		plan.Apps = append(plan.Apps, fromConfig(cfg, app))
	}
	return nil
}

func fromConfig(cfg *config.Config, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(cfg.Dir, path)
}
